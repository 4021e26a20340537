import pytest
from click.testing import CliRunner

from agent.system.errors import DeskhandError
from gateway.cli.main import deskhand
from gateway.settings import open_config


def run(*words):
    return CliRunner().invoke(deskhand, ["whatsapp", *words], catch_exceptions=False).output


def test_modes_notes_and_the_pause_are_set_with_no_daemon(home):
    run("mode", "draft")
    run("mode", "Ana Ruiz", "never")
    run("note", "Ana", "owes: nothing")
    run("pause")
    assert (open_config(home)().whatsapp.mode, open_config(home)().whatsapp.paused) == ("draft", True)
    assert "Ana Ruiz: never" in run("mode") and "Paused" in run("mode")
    assert run("note") == "Ana Ruiz: owes: nothing\n"
    run("resume")
    run("mode", "Ana Ruiz", "default")
    run("note", "Ana", "")
    assert "Ana" not in run("mode") + run("note") and "Paused" not in run("mode")


def test_facts_are_added_and_removed_by_line(home):
    home.public_facts.write_bytes("\ufeffWe open at 9\r\n".encode())
    assert run("facts", "add", "- Bread is 3") == "Added to /facts.\n"
    assert "2 - Bread is 3" in run("facts")
    run("facts", "remove", "1")
    assert home.public_facts.read_text() == "- Bread is 3\n"


def test_an_empty_record_says_so():
    assert "Nobody" in run("pending") and "no backlog" in run("backlog")


@pytest.mark.parametrize(
    "words", [("mode", "never"), ("mode", "Ana"), ("facts", "remove", "9"), ("chat", "#4"), ("backlog", "x")]
)
def test_a_wrong_order_gets_one_line(words):
    with pytest.raises(DeskhandError, match=r"\A[^\n]+\Z"):
        run(*words)
