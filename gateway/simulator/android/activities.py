"""`am` and `monkey`: the intents that bring WhatsApp or one of its chats to the front."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qs, unquote, urlsplit

from gateway.simulator import words
from gateway.simulator.android.media_store import FILES_URI, SCAN_ACTION, scan
from gateway.simulator.android.program import Exit, Shell, lines, options
from gateway.simulator.chats import AppDialog, InstalledWhatsApp
from gateway.simulator.faults import Unsupported
from gateway.simulator.phone import BROWSER, VirtualPhone
from gateway.simulator.screens.share import SharedFile, share_screen

VALUED = ("-a", "-c", "-d", "-n", "-p", "-t")
GRANT_READ = "--grant-read-uri-permission"
CLEAR_TASK = "--activity-clear-task"
RESUMED = "Warning: Activity not started, its current task has been brought to the front"
NUMBER_LINK = re.compile(
    r"(?:smsto:|sms:|https://wa\.me/|(?:whatsapp://|https://api\.whatsapp\.com/)send/?\?phone=)\+?(\d+)"
)


@dataclass
class AndroidIntent:
    values: dict[str, str] = field(default_factory=dict)
    extras: dict[str, str] = field(default_factory=dict)
    uri_extras: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, args: list[str]) -> "AndroidIntent":
        intent, rest = cls(), iter(args)
        for arg in rest:
            if arg in ("-e", "--es"):
                name = next(rest, "")
                intent.extras[name] = next(rest, "")
            elif arg == "--eu":
                name = next(rest, "")
                intent.uri_extras[name] = next(rest, "")
            elif arg in (*VALUED, CLEAR_TASK, GRANT_READ):
                intent.values[arg] = next(rest, "") if arg in VALUED else ""
            elif arg.startswith("-") or next(rest, None) is not None:
                raise Unsupported(f"am start: unexpected argument {arg}")
            else:
                intent.values["-d" if ":" in arg else "-n" if "/" in arg else "-p"] = arg
        return intent

    @property
    def package(self) -> str:
        return self.values.get("-n", "").partition("/")[0] or self.values.get("-p", "")

    @property
    def activity(self) -> str:
        name = self.values.get("-n", "").partition("/")[2]
        return self.package + name if name.startswith(".") else name

    @property
    def clears_task(self) -> bool:
        return CLEAR_TASK in self.values

    def __str__(self) -> str:
        names = {"-a": "act", "-d": "dat", "-p": "pkg", "-n": "cmp"}
        shown = " ".join(f"{name}={self.values[flag]}" for flag, name in names.items() if flag in self.values)
        return f"Intent {{ {shown} }}"


def component(package: str, activity: str) -> str:
    return f"{package}/{activity.removeprefix(package)}"


def launcher_activities(phone: VirtualPhone, package: str) -> list[str]:
    """One for each of the app's icons. The browser has two, as some makers' apps do."""
    if package in phone.apps:
        return ["com.whatsapp.Main"]
    return [f"com.google.android.apps.chrome.{name}" for name in ("Main", "Second")] * (package == BROWSER)


def am(shell: Shell, args: list[str]) -> str:
    match args:
        case ["force-stop", package]:
            shell.phone.force_stop(package)
            return ""
        case ["broadcast", "-a", action, "-d", uri] if action == SCAN_ACTION:
            return scan(shell, uri)
        case ["start", *rest]:
            intent = AndroidIntent.parse(rest)
            starting, task = lines(f"Starting: {intent}"), shell.phone.tasks.get(intent.package)
            resumes = (
                bool(task and task.stack) and intent.activity.endswith(".Main") and not intent.clears_task
            )
            try:
                _start(shell.phone, intent)
            except Exit as failure:
                failure.stdout = starting
                raise
            return starting + (lines(RESUMED) if resumes else "")
    raise Unsupported(f"am {' '.join(args)}")


def _start(phone: VirtualPhone, intent: AndroidIntent) -> None:
    """When it finds no activity, am prints an error, and on older Androids still exits with 0."""
    app, link = phone.apps.get(intent.package), intent.values.get("-d", "")
    if intent.values.get("-c") == "android.intent.category.HOME":
        phone.bring_forward(phone.make.launcher)
    elif intent.activity in launcher_activities(phone, intent.package):
        phone.bring_forward(intent.package, fresh=intent.clears_task)
    elif app and intent.activity == "com.whatsapp.Conversation":
        _open_by_jid(phone, app, intent)
    elif intent.activity:
        raise Exit(
            0, f"Error type 3\nError: Activity class {{{intent.package}/{intent.activity}}} does not exist."
        )
    elif app and intent.values.get("-a") == "android.intent.action.SEND" and "-t" in intent.values:
        _share(phone, app, intent)
    elif app and (number := NUMBER_LINK.match(unquote(link))):
        _open_by_number(phone, app, number[1], parse_qs(urlsplit(link).query).get("text", [""])[0])
    elif link.startswith("http") and not intent.package:
        phone.bring_forward(BROWSER)
    else:
        # That includes a launcher intent with only a package: am looks at filters of category DEFAULT alone.
        raise Exit(0, f"Error: Activity not started, unable to resolve {intent}")


def _open_by_jid(phone: VirtualPhone, app: InstalledWhatsApp, intent: AndroidIntent) -> None:
    if phone.faults.no_jid_route:
        denial = (
            f"java.lang.SecurityException: Permission Denial: starting {intent} not exported from uid 10290"
        )
        raise Exit(255, f"\nException occurred while executing 'start':\n{denial}")
    jid = intent.extras.get("jid", "")
    chat = next((chat for chat in app.chats if chat.jid == jid), None)
    if not chat and jid.endswith("@s.whatsapp.net"):
        chat = app.add_chat(f"+{jid.partition('@')[0]}")
    if chat:
        phone.open_chat(app.package, chat)
    else:
        phone.bring_forward(app.package, fresh=True)


def _share(phone: VirtualPhone, app: InstalledWhatsApp, intent: AndroidIntent) -> None:
    """WhatsApp shows only a passing notice about a file that it cannot read."""
    uris = {f"{FILES_URI}/{number}": path for number, path in phone.storage.indexed.items()}
    path = uris.get(intent.uri_extras.get("android.intent.extra.STREAM", ""))
    if not (path and phone.storage.file(path) and GRANT_READ in intent.values):
        return
    chat = next((chat for chat in app.chats if chat.jid == intent.extras.get("jid")), None)
    phone.bring_forward(app.package)
    task = phone.tasks[app.package]
    task.open(share_screen(task, SharedFile(path, intent.values["-t"]), chat))


def _open_by_number(phone: VirtualPhone, app: InstalledWhatsApp, number: str, text: str) -> None:
    if chat := next((chat for chat in app.chats if chat.number == number), None):
        chat.draft = text or chat.draft
        phone.open_chat(app.package, chat)
        return
    with phone.display.change():
        phone.bring_forward(app.package)
        app.dialog = AppDialog("", words.NOT_ON_WHATSAPP(app.language, number=f"+{number}"))


def monkey(shell: Shell, args: list[str]) -> str:
    flags, rest = options([arg for arg in args if arg not in ("--pct-syskeys", "0")], "p:c:")
    if rest != ["1"] or "-p" not in flags:
        raise Unsupported("monkey only launches one package")
    if not launcher_activities(shell.phone, flags["-p"]):
        raise Exit(252, "** No activities found to run, monkey aborted.")
    shell.phone.auto_rotate = True
    shell.phone.bring_forward(flags["-p"])
    return lines("Events injected: 1")
