"""The checks as a person sees them: a line each, and a remedy under whatever is wrong."""

import click

from agent.home import Home
from gateway.cli.terminal import printable
from gateway.doctor.checkup import check_everything
from gateway.doctor.findings import Finding

_MARKS = {"ok": ("✓", "green"), "skip": ("-", None), "warn": ("!", "yellow"), "fail": ("✗", "red")}


def run_checkup(home: Home, *, asking: bool, send_test: bool = False, now: bool = False) -> bool:
    """Whether nothing is broken."""
    statuses, phone = [], None
    for finding in check_everything(home, send_test=send_test, now=now, hand_over=_ask if asking else None):
        if finding.phone != phone:
            click.secho(printable(f"\nPhone {(phone := finding.phone)}"), bold=True)
        mark, colour = _MARKS[finding.status]
        click.echo(f"{click.style(mark, fg=colour)} {finding.check:<14}{printable(finding.detail)}")
        if finding.remedy:
            click.echo(f"{'':<16}→ {printable(finding.remedy)}")
        statuses.append(finding.status)
    if failed := statuses.count("fail"):
        click.echo(f"\n{failed} to fix. Then run `deskhand doctor` again.")
    else:
        click.echo(
            "\nNothing is broken. Have a look at the lines marked !"
            if "warn" in statuses
            else "\nAll is well."
        )
    return not failed


def _ask(finding: Finding) -> bool:
    return click.confirm(f"{printable(finding.detail)}. Unlock it and put it down. Ready?", default=True)
