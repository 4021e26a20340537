"""The checks as a person sees them: a line each, and a remedy under whatever is wrong."""

from collections.abc import Iterable

import click

from agent.system.home import Home
from gateway.client.terminal import printable
from gateway.doctor.checkup import check_everything
from gateway.doctor.findings import Finding

_MARKS = {"ok": ("✓", "green"), "skip": ("-", None), "warn": ("!", "yellow"), "fail": ("✗", "red")}


def run_checkup(home: Home, *, asking: bool, now: bool = False) -> bool:
    """Whether nothing is broken."""
    return is_well(show(check_everything(home, now=now, hand_over=ask_for_phone if asking else None)))


def is_well(findings: Iterable[Finding]) -> bool:
    return all(each.status != "fail" for each in findings)


def show(findings: Iterable[Finding]) -> list[Finding]:
    """Print each as it comes, and return them all."""
    shown, phone = [], None
    for finding in findings:
        if finding.phone != phone:
            click.secho(printable(f"\nPhone {(phone := finding.phone)}"), bold=True)
        mark, colour = _MARKS[finding.status]
        click.echo(f"{click.style(mark, fg=colour)} {finding.check:<14}{printable(finding.detail)}")
        if finding.remedy:
            click.echo(f"{'':<16}→ {printable(finding.remedy)}")
        shown.append(finding)
    statuses = [each.status for each in shown]
    if failed := statuses.count("fail"):
        click.echo(f"\n{failed} to fix. Then run `deskhand doctor` again.")
    else:
        click.echo(
            "\nNothing is broken. Have a look at the lines marked !"
            if "warn" in statuses
            else "\nAll is well."
        )
    return shown


def ask_for_phone(finding: Finding) -> bool:
    return click.confirm(f"{printable(finding.detail)}. Unlock it and put it down. Ready?", default=True)
