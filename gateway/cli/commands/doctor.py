import json
import re
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

from agent.system.home import Home


@click.command("doctor")
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON, and ask nothing.")
@click.option("--send-test", is_flag=True, help='Write to your "Message yourself" chat, and read it back.')
@click.option("--number", default="", metavar="+NUMBER", help="The phone's own, to test files too.")
@click.option(
    "--link-test", metavar="CHAT", help="Only test the link: reply to the chat with this full name."
)
@click.option("--phone", help="Which phone --link-test is for, if several have a link.")
@click.option("--now", is_flag=True, help="Take the phone's screen even if it was used in the last minute.")
@click.option(
    "--report",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write an archive for a bug report (.zip or .tar.gz), with personal text replaced.",
)
def command(
    as_json: bool,
    send_test: bool,
    number: str,
    link_test: str | None,
    phone: str | None,
    now: bool,
    report: Path | None,
) -> None:
    """Check the settings, models, Telegram and phones. Exits with 1 if something is broken.

    It opens no unread chat, and sends nothing without --send-test or --link-test.
    """
    from gateway.doctor.checkup import (
        ask_for_phone,
        check_everything,
        check_link_reply,
        is_well,
        language_of,
        show,
    )
    from gateway.doctor.report import check_target, write_report

    if number and not (send_test and re.fullmatch(r"\+[1-9][\d ().-]{6,22}", number)):
        raise click.UsageError("--number goes with --send-test, and starts with + and the country code")
    if report:
        check_target(report)
    home = Home.locate().create()
    language = language_of(home)
    hand_over = partial(ask_for_phone, language) if sys.stdin.isatty() and not as_json else None
    checking = (
        check_link_reply(home, link_test, phone, asking=hand_over is not None)
        if link_test
        else check_everything(home, send_test=send_test, number=number, now=now, hand_over=hand_over)
    )
    findings = [each.said(language) for each in checking] if as_json else show(checking, language)
    if as_json:
        checks = [{key: value for key, value in asdict(each).items() if key != "public"} for each in findings]
        click.echo(json.dumps({"ok": is_well(findings), "checks": checks}, indent=2))
    if report:
        write_report(home, findings, report)
        click.echo(f"Saved {report}, with names, numbers and messages replaced.", err=as_json)
    sys.exit(0 if is_well(findings) else 1)
