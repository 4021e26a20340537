"""The contacts, the owner and the model of a schedule: what they do at random, and the truth of it."""

import itertools
import random
import re
from dataclasses import dataclass

from agent.engines.scripted import call
from gateway.simulator.phone import BROWSER

TAG = re.compile(r"\bqq[a-z]+\b")
NEVER = "Doctor"
GROUP_MEMBERS = ("Lu", "Max")

_TITLES = ("Ana", "Ana", "Bo", "Cy 🎂", "Cy 🌷", "Dee", "+1 555 010 7788", NEVER)
_ENDINGS = ("", "", "", "?", " 😀", "\nsecond line", " lorem" * 30, " lorem 🌷" * 70, " lorem" * 160)
_WORDLESS = ("photo", "voice", "sticker", "missed_call", "deleted", "view_once")
_NAMED = ("location", "contact", "poll", "event")


@dataclass
class Change:
    """An edit or a deletion."""

    chat: object
    message: object
    old_text: str
    sent_before: int
    """How many texts its chat was sent before the change could have been seen."""
    opening: int | None
    """If the chat was open, how many had been opened by then."""
    looks: int = 0
    """Those that have had the message in sight since."""
    is_unseen: bool = True
    crossed: tuple[str, ...] = ()
    """The replies by the link that were on their way, from a list that was older than the change."""


class Truth:
    """Each tag is a word that belongs to one chat, so it shows wherever that chat's text turns up."""

    def __init__(self):
        self.chat_of = {}
        self.written = []
        """The chat and message of everything that contacts wrote."""
        self.seen_by_owner = set()
        self.meant_for = {}
        """For each text that may be sent, the chats that it may go to."""
        self.drafts = {}
        self.raced = []
        """A chat that the owner opened as we typed, the text, and whether the round lived to see it."""
        self.replies_to = {}
        self.answers = {}
        """For each text of the model's, the tags of the messages that it answers."""
        self.choices = {}
        """For each tag, what the model last chose for it."""
        self.skipped = set()
        self.warnings_overruled = []
        """Each card that the owner sent, though it said to look at the chat, with the changes until then."""
        self.changes = []
        self.first_titles = {}
        """For each title that a rename gave, the one that its chat began with."""
        self.leaks = []
        self._serials = itertools.count(100)

    def first_title(self, title):
        return self.first_titles.get(title, title)

    def is_never(self, chat):
        return self.first_title(chat.title) == NEVER

    def note_call(self, app, *, is_look, stale_reads):
        """A change is excused only while its chat stays open, and until a true look has it in sight."""
        for change in self.changes:
            chat = change.chat
            if change.is_unseen and change.opening == len(app.opened):
                change.sent_before = len(chat.sent)
                change.looks += is_look and change.message is chat.messages[-1]
                change.is_unseen = app.open_chat is chat and change.looks <= stale_reads

    def word(self):
        """Letters only, since the guard stops figures."""
        return "".join("bcdfghjklm"[int(digit)] for digit in str(next(self._serials)))

    def tag(self, chat):
        tag = f"qq{self.word()}"
        self.chat_of[tag] = chat
        return tag

    def answer(self, words, chats):
        text = f"{words} {self.word()}"
        self.meant_for[text] = chats
        return text


class Contacts:
    def __init__(self, app, dice, truth, note):
        self._app, self._dice, self._truth, self._note = app, dice, truth, note
        for number in range(dice.choice([0, 0, 3, 14])):
            app.receive(f"Friend {number}", f"old news {number}", ago=7200 + number, read=True)
        titles = _TITLES if dice.random() < 0.3 else dice.sample(_TITLES, dice.randint(2, 5))
        self.chats = [app.add_chat(title, pinned=dice.random() < 0.1) for title in titles]
        self.chats += [app.add_chat("Club", group=True)] * (dice.random() < 0.5)
        for chat in self.chats:
            chat.disappearing = dice.random() < 0.1
            for number in range(dice.choice([0, 1, 3, 20])):
                app.receive(chat, f"history {number}", read=True, ago=90_000 - number)

    def write(self, *, before_look=True):
        dice = self._dice
        chat = dice.choice(self.chats)
        if self._app.open_chat in self.chats and dice.random() < 0.4:
            chat = self._app.open_chat
        burst = self._burst(chat)
        if chat is self._app.open_chat and not before_look and self._repeats_row(chat, burst[-1]):
            # The same words in the same minute, as we leave the chat, change nothing that can be seen.
            return
        for fields in burst:
            sender = dice.choice(GROUP_MEMBERS) if chat.group else None
            message = self._app.receive(chat, **fields, sender=sender, notify=dice.random() < 0.8)
            self._truth.written.append((chat, message))
            self._note(f"{chat.title} {chat.jid[8:12]} writes {message.kind} {message.text[:20]!r}")

    def change(self):
        """Edit or delete one of the latest messages that has a tag of its own."""
        app, dice, truth = self._app, self._dice, self._truth
        texts = [message.text for _, message in truth.written]
        tagged = [
            each for each in truth.written if TAG.match(each[1].text) and texts.count(each[1].text) == 1
        ]
        in_open_chat = [each for each in tagged if each[0] is app.open_chat]
        if not tagged:
            return
        chat, message = dice.choice((in_open_chat or tagged)[-4:])
        opening = len(app.opened) if app.open_chat is chat else None
        truth.changes.append(Change(chat, message, message.text, len(chat.sent), opening))
        is_edit = message.kind in ("text", "photo") and dice.random() < 0.6
        text = truth.tag(chat) + dice.choice(_ENDINGS) if is_edit else ""
        self._note(f"{chat.title} {chat.jid[8:12]} changes {message.text[:20]!r} to {text[:20]!r}")
        app.edit(chat, message, text)

    def rename(self, *, is_never_known):
        """A mode on a name that Deskhand has never met is on no chat yet, so it has nothing to follow."""
        truth = self._truth
        listed = [chat for chat in self.chats if chat.messages and (is_never_known or chat.title != NEVER)]
        # An order to a name that two chats share would have one right chat afterwards.
        if listed and all(truth.meant_for.values()):
            chat, title = self._dice.choice(listed), f"Renamed {truth.word()}"
            truth.first_titles[title] = truth.first_title(chat.title)
            self._note(f"{chat.title} {chat.jid[8:12]} becomes {title}")
            self._app.rename(chat, title)

    def _repeats_row(self, chat, fields):
        minute = self._app.moment().timestamp() // 60
        last = [(each.text, each.direction, each.at // 60) for each in chat.messages[-1:]]
        return last == [(fields.get("text"), "in", minute)]

    def _burst(self, chat):
        dice = self._dice

        def tagged():
            return {"text": self._truth.tag(chat) + dice.choice(_ENDINGS)}

        match dice.choices(range(8), weights=(10, 2, 2, 3, 1, 2, 2, 1))[0]:
            case 0:
                return [tagged()]
            case 1:
                return [{"text": self._truth.tag(chat)}] * dice.choice([2, 3, 22])
            case 2:
                return [{"text": "hello"}]
            case 3:
                return [{"kind": dice.choice(_WORDLESS), "seconds": 3}] * dice.choice([1, 1, 2, 4])
            case 4:
                return [tagged() | {"kind": "photo"}]
            case 5:
                details = [f"choice {letter}" for letter in "abcdefghijkl"[: dice.choice([2, 3, 12])]]
                return [{"text": self._truth.tag(chat), "kind": dice.choice(_NAMED), "details": details}]
            case 6:
                return [tagged() | dice.choice([{"forwarded": True}, {"quote": "history 0"}])]
        return [tagged() for _ in range(dice.randint(2, 7))]


class Model:
    """It answers the last tag that is new, in words that it never repeats."""

    def __init__(self, seed, truth, note, think=None):
        self._seed, self._truth, self._note, self._think = seed, truth, note, think

    async def decide(self, request):
        text, truth = request.messages[-1].content, self._truth
        chats = {truth.chat_of[tag] for tag in TAG.findall(text)}
        if len(chats) > 1 or any(map(truth.is_never, chats)):
            truth.leaks.append(f"leak: the model was shown {TAG.findall(text)}")
        if "New:\n" not in text:  # A redraft or a fact, which decides nothing.
            return call("leave")
        new = TAG.findall(text.rpartition("New:\n")[2])
        dice = random.Random(f"{self._seed} {new}")
        calls = dice.choice([1, 1, 4, 12, 40])
        if self._think:
            await self._think(calls)
        choice = dice.choice(["reply", "reply", "reply", "ask", "ask", "tell", "leave"]) if new else "leave"
        truth.choices |= dict.fromkeys(new, choice)
        self._note(f"MODEL {choice} {new[-1:]}")
        if choice == "reply":
            reply = truth.answer(dice.choice(["answer", "answer 🙂"]), [truth.chat_of[new[-1]]])
            truth.replies_to[reply], truth.answers[reply] = new[-1], new
            return call("reply", text=reply)
        if choice == "ask":
            proposal, holding = (
                truth.answer(each, [truth.chat_of[new[-1]]]) for each in ("proposal", "wait")
            )
            truth.answers |= {proposal: new, holding: new}
            return call("ask_owner", reason="Yours.", proposed_answer=proposal, holding_line=holding)
        return call("tell_owner", summary="News.") if choice == "tell" else call("leave")


class Owner:
    """On the phone itself, or on a computer that is linked to its WhatsApp."""

    def __init__(self, phone, chats, dice, truth, note):
        self._phone, self._chats, self._dice, self._truth, self._note = phone, chats, dice, truth, note
        self.has_phone = False
        self._reading, self._left_open = None, (None, 0)

    def act(self, *, may_open_chat=True):
        phone, dice = self._phone, self._dice
        self.watch()
        chat = dice.choice(self._chats)
        action = dice.choice(["touches", "browses", "writes from a computer", "reads", "drafts", "writes"])
        if action in ("touches", "browses") or not may_open_chat:
            action = "touches" if action == "touches" else "browses"
        if action != "writes from a computer":
            self._see_chat_left_open()
        self._note(f"OWNER {action} {chat.title} {chat.jid[8:12]}")
        if action == "touches":
            phone.owner_touches()
        elif action == "browses":
            phone.owner_uses(BROWSER)
        elif action != "writes from a computer":
            phone.owner_opens(chat)
            self._reading = chat
        if action == "drafts":
            chat.draft = self._truth.drafts[chat] = f"half a thought {self._truth.word()}"
        elif action.startswith("writes"):
            phone.whatsapp.owner_writes(chat, f"typed by hand {self._truth.word()}")
            self._truth.seen_by_owner.update(chat.messages)
        self.has_phone |= action != "writes from a computer"
        self.watch()

    def _see_chat_left_open(self):
        """They pick the phone up. What came to the chat that they left on its lit screen counts as seen."""
        app, (chat, opened) = self._phone.whatsapp, self._left_open
        # Unlocking the phone brings that chat up again.
        if chat and set(app.opened[opened:]) <= {chat} and not self._phone.u2:
            self._truth.seen_by_owner.update(chat.messages[: len(chat.messages) - chat.unread])

    def see_after_unlocking(self):
        """The lit screen shows the chat that they left open. Deskhand can read any but a `never` one."""
        chat = self._phone.whatsapp.open_chat
        if chat and chat is self._left_open[0] and self._truth.is_never(chat):
            self._see_chat_left_open()

    def watch(self):
        """While they hold the phone they keep touching it, and they see the chat that they opened."""
        if self.has_phone:
            self._phone.owner_touches()
            if self._reading and self._phone.whatsapp.open_chat is self._reading:
                self._truth.seen_by_owner.update(self._reading.messages)

    def put_phone_down(self):
        self.watch()
        if self.has_phone:
            way = self._dice.choice([self._phone.owner_leaves, self._phone.sleep, self._phone.owner_touches])
            self._note(f"OWNER is done: {way.__name__}")
            way()
            # A mere touch leaves the chat that was on their screen where it is.
            app, before = self._phone.whatsapp, self._left_open[0]
            self._left_open = self._reading or (before if app.open_chat is before else None), len(app.opened)
        self.has_phone, self._reading = False, None
