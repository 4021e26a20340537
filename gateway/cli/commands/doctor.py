import json
import sys
from dataclasses import asdict

import click

from agent.home import Home


@click.command("doctor")
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON, and ask nothing.")
@click.option("--send-test", is_flag=True, help='Write to your "Message yourself" chat, and read it back.')
@click.option("--now", is_flag=True, help="Take the phone's screen even if it was used in the last minute.")
def command(as_json: bool, send_test: bool, now: bool) -> None:
    """Check the settings, models, Telegram and phones. Exits with 1 if something is broken.

    It opens no unread chat, and sends nothing without --send-test.
    """
    from gateway.doctor.checkup import check_everything
    from gateway.doctor.terminal import run_checkup

    home = Home.locate().create()
    if as_json:
        findings = list(check_everything(home, send_test=send_test, now=now))
        is_well = all(each.status != "fail" for each in findings)
        click.echo(json.dumps({"ok": is_well, "checks": [asdict(each) for each in findings]}, indent=2))
    else:
        is_well = run_checkup(home, asking=sys.stdin.isatty(), send_test=send_test, now=now)
    sys.exit(0 if is_well else 1)
