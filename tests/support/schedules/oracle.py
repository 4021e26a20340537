"""What went wrong, judged from the phone's own state and the owner's Telegram chat, and nothing else."""

import re
from collections import Counter, defaultdict
from itertools import pairwise

from gateway.simulator import words
from tests.support.schedules.people import GROUP_MEMBERS, NEVER, TAG

_HEADING = re.compile(r"\W+? (.+?)(?: \(not opened\)| · .+)?")
_HIDDEN = re.compile(r"\+(\d+) more|This chat opened .* (\d+)$")
_ATTACHMENT = re.compile(r"\[(photo|voice|sticker|call|deleted|view)")
_PASSED_ON = "I am passing this chat on to a person, who will answer you here."
_ATTACHMENTS = {"missed_call": "call", "view_once": "view"}
# What a notification says of these is all that their bubbles do.
_NOTIFIED = {
    words.KINDS[kind](language): label
    for kind, label in (("missed_call", "[call]"), ("deleted", "[deleted]"))
    for language in ("en", "es", "pt")
}
_SENDER = re.compile(rf"^│ (({'|'.join(GROUP_MEMBERS)}): )?")
_SIGNATURE = re.compile(r"\s+🤖 Automated assistant$")


async def faults(truth, world, settled):
    phone, told = world.phone, world.told
    await _follow_pointers(world, settled)
    # A renamed chat is the same chat, so each goes by its first title here.
    titles = {truth.first_title(chat.title): truth.first_title(chat.title) for chat in phone.whatsapp.chats}
    titles |= truth.first_titles
    # A picture repeats a message that a digest has to carry too.
    lines = list(_lines_by_title([text for text in told if not text.startswith("🖼")], titles))
    return [
        *_lost(truth, lines, _flat("\n".join(world.told).replace("│", ""))),
        *_missent(truth, phone.whatsapp),
        *_stale(truth),
        *_false_claims(truth, lines, phone.whatsapp),
        *_leaks(truth, _lines_by_title(told, titles)),
        *_left_behind(truth, phone, [text for text in told if text.startswith("✍️")]),
    ]


async def _follow_pointers(world, settled):
    """Where a digest is cut short, it gives the command that shows the rest."""
    chat, asked = world.telegram.owner, set()
    while command := min(set(re.findall(r"/chat .+", "\n".join(world.told))) - asked, default=None):
        asked.add(command)
        count = len(chat.received)
        chat.write(command)
        await world.telegram.until(lambda count=count: len(chat.received) > count)
        await settled()


def _lines_by_title(told, titles):
    title = None
    for line in "\n".join(told).splitlines():
        if not line.startswith("│") and (heading := _HEADING.fullmatch(line)) and heading[1] in titles:
            title = titles[heading[1]]
        else:
            yield title, line


def _lost(truth, lines, everything):
    shown, hidden, missing = Counter(), Counter(), defaultdict(list)
    # An order opens a chat that is held as maybe `never`. The owner is told how many messages to look at.
    left_to_owner = Counter()
    for title, line in lines:
        if line.startswith("│"):
            line = _NOTIFIED.get(_SENDER.sub("", line), line)
            found, attachment = TAG.search(line), _ATTACHMENT.search(line)
            shown[title, found[0] if found else attachment[1] if attachment else line.split(" ")[-1]] += 1
        elif title == NEVER and line.startswith("This chat may have opened"):
            hidden[title] += len(truth.written)
        elif more := _HIDDEN.match(line):
            hidden[title] += int(more[1] or more[2])
            left_to_owner[title] += int(more[2] or 0)
    old_texts = defaultdict(list)
    for change in truth.changes:
        old_texts[change.message].append(change.old_text)
    # A message that was edited or deleted has to be shown in one of its forms. It takes what others leave.
    for chat, message in sorted(truth.written, key=lambda each: each[1] in old_texts):
        title = truth.first_title(chat.title)
        keeps_badge = title == NEVER and chat.unread and message in chat.messages[-chat.unread :]
        if message in truth.seen_by_owner or keeps_badge:
            continue
        texts = [*old_texts.get(message, ()), message.text]
        marks = [text.split()[0].rstrip("?") if text else message.kind for text in texts]
        marks = [_ATTACHMENTS.get(mark, mark) for mark in marks]
        mark = next((mark for mark in marks if shown[title, mark] > 0), marks[-1])
        shown[title, mark] -= 1
        if shown[title, mark] < 0:
            missing[title].append(mark)
        is_whole = title == NEVER or any(_flat(text) in everything for text in texts)
        left_to_owner[title] -= not is_whole
        if not is_whole and left_to_owner[title] < 0:
            yield f"lost: the whole text of {mark} from {title}"
    for title, marks in missing.items():
        if len(marks) > hidden[title]:
            yield f"lost: {len(marks) - hidden[title]} of {marks} from {title}"


def _missent(truth, app):
    sent = Counter()
    for chat in app.chats:
        texts = list(map(_unsigned, chat.sent))
        # Code writes this line for any chat with an attachment: once, and again after the owner has written.
        owners = sum(each.direction == "out" for each in chat.messages) - len(chat.sent)
        is_due = not chat.group and any(
            each.direction == "in" and each.kind != "text" for each in chat.messages
        )
        if texts.count(_PASSED_ON) > (1 + owners) * is_due:
            yield f"passed on too often: {chat.title}"
        for text in (each for each in texts if each != _PASSED_ON):
            sent[text] += 1
            if chat not in truth.meant_for.get(text, ()):
                yield f"wrong chat: {text!r} went to {chat.title}"
    yield from (f"sent twice: {text!r}" for text, times in sent.items() if times > 1)
    texts = [*(each.text for _, each in truth.written), *(each.old_text for each in truth.changes)]
    written = Counter(tag for text in texts for tag in TAG.findall(text))
    answered = Counter(truth.replies_to[text] for text in sent if text in truth.replies_to)
    yield from (f"answered twice: {tag}" for tag in answered - written)


def _stale(truth):
    for change in truth.changes:
        tag = TAG.match(change.old_text)[0]
        for text in map(_unsigned, change.chat.sent[change.sent_before :]):
            was_warned = any(text in card and change in made for card, made in truth.warnings_overruled)
            has_crossed = text in map(_unsigned, change.crossed)
            if tag in truth.answers.get(text, ()) and not (was_warned or has_crossed):
                yield f"stale: {text!r} answers {tag}, which had been edited or deleted"


def _false_claims(truth, lines, app):
    sent = {(truth.first_title(title), _unsigned(text)) for title, text in app.sent}
    proposal = None
    for (_, before), (title, line) in pairwise(lines):
        proposal = line if before in ("Proposed answer:", "Your answer:") else proposal
        claim = re.fullmatch(r"(✅ Sent|🕓 Pending in WhatsApp)(?:: (.*))?", line)
        if claim and (title, text := _unsigned(claim[2] or proposal)) not in sent:
            yield f"claimed but not sent: {text!r} to {title}"
        if (denial := re.fullmatch(r"⚠️ Not sent \(.*\): (.*)", line)) and (
            title,
            _unsigned(denial[1]),
        ) in sent:
            yield f"denied but sent: {denial[1]!r} to {title}"


def _leaks(truth, lines):
    yield from truth.leaks
    for title, line in lines:
        for tag in TAG.findall(line):
            if (true_title := truth.first_title(truth.chat_of[tag].title)) != title or title == NEVER:
                yield f"leak: {tag} from {true_title} was shown under {title}"


def _left_behind(truth, phone, warnings):
    for chat in phone.whatsapp.chats:
        if chat.unread and not truth.is_never(chat):
            yield f"still unread: {chat.title}"
        typed = {text: is_seen for raced, text, is_seen in truth.raced if raced is chat}
        if chat.draft in typed:
            if typed[chat.draft] and not any(each.endswith(_flat(chat.draft)) for each in warnings):
                yield f"typed astray and not owned up to: {chat.draft!r} in {chat.title}"
        elif chat.draft != truth.drafts.get(chat, "") and (chat.draft or not typed):
            yield f"draft: {chat.title} holds {chat.draft!r}"
    if phone.u2 or phone.foreground in phone.apps:
        yield "the phone was not put back"


def _flat(text):
    return " ".join(text.split())


def _unsigned(text):
    return _SIGNATURE.sub("", text)
