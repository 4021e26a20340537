"""The owner's side of staff: /staff, and the question that confirms someone who opened an invitation."""

import json
import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from agent.language import Text, translate
from agent.system.errors import DeskhandError
from gateway.owner.notices import Bold, Button, Code, Command, Notice, Press, Reply, Span, Topic
from gateway.settings import GatewayConfig
from gateway.telegram.outbox import TelegramOutbox
from gateway.text.marks import one_line
from gateway.whatsapp.commands.changes import rule_meant
from gateway.whatsapp.reports.wording import Line, spans_of
from gateway.whatsapp.store.store import WhatsAppStore

APPLICANT_TOPIC = "staff-applicant"

_NAME_LENGTH = 40
_USAGE = Text(
    "To change it: /staff invite, /staff phones ID PHONE…, /staff remove ID, /staff private CHAT "
    "or /staff share CHAT"
)
_INVITATION = Text(
    "Give this link to one person. It works once, within 24 hours, and I will ask you to confirm."
)
_OPENED = Text(
    "{who} opened your staff invitation. Staff read and answer the chats of the phones that you share."
)
_ASKED = Text("I have asked the owner to confirm you.")
_WELCOME = Text("You are on the staff now. /pending shows who is waiting.")
_NO_SUCH_MEMBER = Text("Nobody on the staff has the id {id}.")
_NO_SUCH_PHONE = Text("There is no phone called {name}.")
_NOBODY = Text("You have no staff.")
_PRIVATE = Text("Private chats: ")


@dataclass(frozen=True)
class StaffList:
    """The changes that need no bot, so that the command line can make them too."""

    store: WhatsAppStore
    config: GatewayConfig

    def users(self) -> list[int]:
        return list(self.config().telegram.staff)

    async def change(self, typed: str) -> Notice:
        match typed.split():
            case ["phones", user, *phones]:
                self.config.update({f"telegram.staff.{self._user(user)}.phones": self.known(phones)})
            case ["remove", user]:
                self.config.update({f"telegram.staff.{self._user(user)}": None})
            case [("private" | "share") as verb, *name] if name:
                async with self.store.transaction():
                    rule = await rule_meant(self.store, " ".join(name), self.config.language)
                    await self.store.rules.put(replace(rule, private=verb == "private"))
            case [_, *_]:
                raise DeskhandError(_USAGE(self.config.language))
        return Notice((*await self.overview(), "\n\n", _USAGE(self.config.language)))

    async def overview(self) -> Sequence[Span]:
        people: list[Line] = [
            [Bold(member.name), " · ", Code(str(user)), f" · {', '.join(member.phones) or '–'}"]
            for user, member in self.config().telegram.staff.items()
        ]
        private = ", ".join(one_line(rule.title, 60) for rule in await self.store.rules.all() if rule.private)
        return spans_of(
            people or [[_NOBODY(self.config.language)]],
            [[Bold(_PRIVATE(self.config.language)), private]] if private else [],
        )

    def _user(self, typed: str) -> str:
        if typed not in map(str, self.users()):
            raise DeskhandError(_NO_SUCH_MEMBER(self.config.language, id=one_line(typed, 30)))
        return typed

    def known(self, phones: Sequence[str]) -> list[str]:
        for phone in phones:
            if phone not in self.config().phones:
                raise DeskhandError(_NO_SUCH_PHONE(self.config.language, name=one_line(phone, 30)))
        return list(dict.fromkeys(phones))


@dataclass(frozen=True)
class StaffCommands(StaffList):
    outbox: TelegramOutbox
    invite: Callable[[], Awaitable[str]]
    """Makes a one-time link."""

    def command(self) -> Command:
        description = Text("People who answer with you")
        return Command("staff", description, self.run, is_listed=lambda: bool(self.config().phones))

    async def run(self, typed: str) -> Notice:
        if typed.strip() == "invite":
            return Notice(spans_of([[_INVITATION(self.config.language)], [Code(await self.invite())]]))
        listing = await self.change(typed)
        await self.outbox.withdraw_unshared()
        return listing

    async def applied(self, user: int, name: str, username: str) -> None:
        """Someone opened an invitation. They get nothing until the owner presses a button."""
        language, phones = self.config.language, list(self.config().phones)
        name = one_line(name, _NAME_LENGTH) or str(user)
        # Anyone can take any name, so the id and the @username are shown too.
        who = f"“{name}” ({', '.join(filter(None, [username and f'@{username}', f'id {user}']))})"
        choices = [(translate(language, "Add, and share {phone}", phone=each), [each]) for each in phones]
        if len(phones) > 1:
            choices.append((translate(language, "Add, and share all phones"), phones))
        rows = [(Button(label, json.dumps([user, name, shared])),) for label, shared in choices]
        rows.append((Button(translate(language, "Refuse"), json.dumps([user, name, None])),))
        topic = Topic(APPLICANT_TOPIC, secrets.token_hex(8))
        await self.outbox.post(Notice((_OPENED(language, who=who),), _key_of(topic), topic, tuple(rows)))
        await self.outbox.post(Notice((_ASKED(language),)), guest=user)

    async def respond(self, response: Press | Reply) -> str | None:
        language, key = self.config.language, _key_of(response.topic)
        if isinstance(response, Reply) or not await self.outbox.has(key, with_buttons=True):
            return translate(language, "This button no longer does anything.")
        user, name, phones = json.loads(response.action)
        if phones is None:
            line = translate(language, "{name} was not added.", name=name)
        else:
            settings = self.config().telegram
            # Cards name who pressed, so two people cannot have one name.
            if any(each.name == name for other, each in settings.staff.items() if other != user):
                name = f"{name} ({user})"
            self.config.update(
                {
                    f"telegram.staff.{user}": {"name": name, "phones": self.known(phones)},
                    "telegram.guests": [each for each in settings.guests if each != user] or None,
                }
            )
            line = translate(language, "{name} is on the staff. To keep a chat from staff: ", name=name)
            line += "/staff private CHAT"
            await self.outbox.post(Notice((_WELCOME(language),)), guest=user)
        await self.outbox.revise(key, Notice((line,)))
        return None


def _key_of(topic: Topic) -> str:
    return f"{topic.kind}:{topic.id}"
