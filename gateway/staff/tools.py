"""The owner's tool for staff. It does what /staff does, after an approval."""

from typing import Annotated, Literal

from pydantic import Field

from agent.language import Text
from agent.system.errors import DeskhandError
from agent.tool import Effect, Intent, Output, tool
from agent.turn import Context
from gateway.owner.notices import plain_text
from gateway.staff.people import StaffCommands
from gateway.whatsapp.store.directory import Entry, directory, is_id, meant_by
from gateway.whatsapp.tools.approved import ApprovedChanges, change, for_one_of
from gateway.whatsapp.tools.published import has_words
from gateway.whatsapp.tools.reading import from_contacts

_HEADINGS = {
    "invite": Text("Make a link that invites one person to the staff"),
    "phones": Text("Change the phones that they share"),
    "remove": Text("Remove from the staff"),
    "private": Text("Keep this chat from staff"),
    "share": Text("Share this chat with staff"),
}


class StaffTools:
    def __init__(self, people: StaffCommands) -> None:
        self._people = people
        self._changes = ApprovedChanges(people.config, people.outbox)

    async def _to_change(self, context: Context, action: str, who: str, phones: tuple[str, ...]) -> Intent:
        people = self._people
        if action == "list":
            # People choose their own names.
            return Intent(effect=Effect.READ, subject=from_contacts(plain_text(await people.overview())))
        heading = _HEADINGS[action](people.config.language)

        def intent(lines: list[str], *words: str) -> Intent:
            async def apply() -> None:
                notice = await people.run(" ".join([action, *words]))
                if action == "invite":
                    # The link is a secret, so it goes to the owner and not to the model.
                    await people.outbox.post(notice)

            return change(heading, lines, apply)

        if action == "invite":
            return intent([])
        if not (who := who.strip()):
            raise DeskhandError("Give who.")
        if action in ("private", "share"):
            found = meant_by(await directory(people.store.database), who)
            if is_id(who) and not found:
                raise DeskhandError(f"There is no chat {who}")
            return for_one_of(
                found or [Entry("", who)],
                [heading],
                lambda entry: intent([str(entry)], f"#{entry.id}" if entry.id else entry.title),
            )
        staff = {str(user): each for user, each in people.config().telegram.staff.items()}
        users = [who] if who in staff else [user for user in staff if has_words(staff[user].name, who)]
        if len(users) != 1:
            raise DeskhandError(f"{len(users)} of the staff fit. List them, and give an id.")
        member, shared = staff[users[0]], people.known(phones) if action == "phones" else []
        lines = [f"{member.name} ({users[0]})"]
        if action == "phones":
            lines.append(f"{', '.join(member.phones) or '–'} → {', '.join(shared) or '–'}")
        return intent(lines, users[0], *shared)

    @tool(Effect.CHANGE_DESK, _to_change)
    async def staff_change(
        self,
        context: Context,
        action: Literal["list", "invite", "phones", "remove", "private", "share"],
        who: Annotated[str, Field(max_length=200)] = "",
        phones: tuple[str, ...] = (),
    ) -> Output:
        """List, invite or remove the people who answer chats with the owner, or keep a chat from them.
        An invitation's link reaches the owner on Telegram by itself.

        Args:
            who: A member's name or id. For private and share, a chat.
            phones: All the phones that they are to share.
        """
        return await self._changes.carry_out(context)
