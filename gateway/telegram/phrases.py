"""What the sender is told when a message or a press does not lead to an answer."""

from agent.language import Text

QUEUED = Text("Queued: it is next after what I am doing. /stop ends both.")
SKIPPED = Text("Not started: “{what}”")
INTERRUPTED = Text("⚠️ A restart interrupted “{what}”. Part of it may be done, so I have not run it again.")
WHICH_ONE = Text("Which message is that for? Press its button, or swipe it to reply.")
NO_SUCH_COMMAND = Text("There is no /{name}. /help lists the commands.")
DEAD_BUTTON = Text("This button no longer does anything.")
CHANGED = Text("That message has changed, so this press did nothing. Look at it again.")
UNAVAILABLE = Text("I cannot answer that right now.")
TOO_MANY = Text("That is too many messages, so I am skipping some. Write again in a few minutes.")
FAULT = Text("⚠️ That failed inside Deskhand ({kind}). See: deskhand daemon logs")
