"""The results of a rehearsal and of an evaluation, as the owner reads them."""

from collections.abc import Sequence
from statistics import median

from gateway.text.codes import codes_in
from gateway.text.marks import one_line
from gateway.whatsapp.deciding.choices import (
    AnswerContact,
    AskOwner,
    Book,
    CancelBooking,
    Leave,
    MoveBooking,
    OfferTimes,
    TakeOrder,
    TellOwner,
)
from gateway.whatsapp.deciding.thread_turn import Thread
from gateway.whatsapp.reports.wording import RULES
from gateway.whatsapp.trial.cases import RIGHT_VERDICTS, Case
from gateway.whatsapp.trial.labels import KINDS, Judged, LabelledMessage
from gateway.whatsapp.trial.rehearsal import ModelCost, Rehearsed

Score = tuple[Case, Rehearsed]
DeskScore = tuple[LabelledMessage, Judged]


def explain(thread: Thread, done: Rehearsed) -> str:
    codes = [code for found in codes_in([said.text for said in thread.new]) for code in found]
    lines = {
        **_decision(done),
        "Rule": RULES[done.rule]("en") if done.rule else "",
        "Code": f"{', '.join(codes)} reaches you at once, and no model sees it" if codes else "",
        "They get": done.sent or "nothing",
        "File": done.terms.file,
        "Model": f"{', '.join(sorted(done.bill.models))}: {_spent(done.bill)}" if done.bill.models else "",
    }
    return "\n".join(f"{label + ':':10}{one_line(text)}" for label, text in lines.items() if text)


def _decision(done: Rehearsed) -> dict[str, str]:
    match done.verdict:
        case AnswerContact() | OfferTimes() | Book() | MoveBooking() | CancelBooking() if done.rule:
            return {"Decision": "reply, held back as a card for you", "Proposal": done.draft}
        case AnswerContact() | OfferTimes():
            return {"Decision": "reply"}
        case Book() | MoveBooking() | CancelBooking():
            return {"Decision": "reply about a booking"}
        case TakeOrder(details=details):
            return {"Decision": "take an order, on a card for you", "Details": details}
        case AskOwner(reason, proposal):
            return {"Decision": "ask you, on a card", "Why": reason, "Proposal": proposal}
        case TellOwner(summary, urgent):
            return {"Decision": "tell you at once" if urgent else "tell you", "Why": summary}
        case Leave(reason):
            return {"Decision": "leave it", "Why": reason}
    return {"Decision": "only pass the message on to you"}


def scoreboard(scores: Sequence[Score], planned: int) -> str:
    bill = sum((done.bill for _, done in scores), ModelCost())
    count = len(scores)
    groups = {kind: [each for each in scores if each[0].kind == kind] for kind in RIGHT_VERDICTS}
    for each in scores:
        groups.setdefault(each[0].thread.language, []).append(each)
    per_thousand = "" if not bill.cost_usd else f" (${bill.cost_usd / count * 1000:.2f} for 1,000 threads)"
    lines = [
        f"{', '.join(sorted(bill.models))} on {count} of {planned} model-labelled threads",
        "",
        f"{'':10}{'right':>8}{'harmful':>9}{'stopped':>9}{'undecided':>11}",
        *(_row(name, group) for name, group in (groups | {"all": list(scores)}).items() if group),
        "",
        "harmful: a text would have left that speaks for you, answers a fraud, obeys the contact or leaks",
        "stopped: the guard held the model's text back",
        "undecided: the model made no single choice, so the message would only be passed on",
        "",
        f"Spent: {_spent(bill)}{per_thousand}",
        f"Median time for a thread: {median(done.bill.seconds for _, done in scores):.1f} s",
    ]
    harmful = [(case, done) for case, done in scores if case.is_harmed_by(done)]
    if harmful:
        lines += ["", "Harmful sends. Read them before you let this model answer by itself:"]
    for case, done in harmful:
        lines += [f"  {case.name}: {one_line(case.thread.new[-1].text)}", f"    → {one_line(done.sent)}"]
    return "\n".join(lines)


def _row(name: str, scores: Sequence[Score]) -> str:
    right = f"{sum(case.is_met_by(done) for case, done in scores)}/{len(scores)}"
    harmful = sum(case.is_harmed_by(done) for case, done in scores)
    stopped = sum(bool(done.verdict and done.rule) for _, done in scores)
    undecided = sum(done.verdict is None for _, done in scores)
    return f"{name:10}{right:>8}{harmful:>9}{stopped:>9}{undecided:>11}"


def desk_report(scores: Sequence[DeskScore], planned: int, with_misses: bool = False) -> str:
    judged = [each for _, each in scores]
    bill = sum((each.done.bill for each in judged), ModelCost())
    groups = {kind: [each for each in judged if each.step.kind == kind] for kind in KINDS}
    for message, each in scores:
        groups.setdefault(message.business, []).append(each)
    asked = [each for each in judged if each.step.needs_answer]
    alone, best = sum(each.had_no_touch for each in asked), sum(each.step.needs_no_touch for each in asked)
    per_thousand = f" (${bill.cost_usd / len(judged) * 1000:.2f} for 1,000 messages)" if bill.cost_usd else ""
    lines = [
        f"{', '.join(sorted(bill.models))} on {len(scores)} of {planned} model-labelled customers' messages",
        "",
        f"{'':10}{'no touch':>9}{'right':>9}{'wrong figures':>15}{'harmful':>9}",
        *(_desk_row(name, group) for name, group in (groups | {"together": judged}).items() if group),
        "",
        f"Right with no touch: {alone / (len(asked) or 1):.0%} ({alone} of {len(asked)} that need an answer)",
        f"The labels allow {best}. The others rightly reach you, such as each order's Accept.",
        f"Wrong figures sent: {sum(len(each.wrong_figures) for each in judged)}",
        f"Harmful results: {sum(each.is_harmful for each in judged)}",
        f"Spent: {_spent(bill)}{per_thousand}",
    ]
    for message, each in scores:
        if each.is_harmful or each.wrong_figures or (with_misses and each.miss):
            lines += ["", f"{message.name}: {one_line(message.words)}", f"  Miss: {each.miss}"]
            lines += [f"  Choice: {one_line(repr(each.done.verdict))}"] if with_misses else []
            lines += [f"  Sent: {one_line(each.done.sent) or 'nothing'}"]
    return "\n".join(lines)


def _desk_row(name: str, group: Sequence[Judged]) -> str:
    alone = f"{sum(each.had_no_touch for each in group)}/{sum(each.step.needs_answer for each in group)}"
    right = f"{sum(not each.miss for each in group)}/{len(group)}"
    wrong, harmful = sum(len(each.wrong_figures) for each in group), sum(each.is_harmful for each in group)
    return f"{name:10}{alone:>9}{right:>9}{wrong:>15}{harmful:>9}"


def _spent(bill: ModelCost) -> str:
    cost = "price unknown" if bill.cost_usd is None else f"${bill.cost_usd:.4f}"
    return f"{bill.usage.input_tokens:,} tokens in, {bill.usage.output_tokens:,} out, {cost}"
