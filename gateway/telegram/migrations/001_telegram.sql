CREATE TABLE telegram_notices (
    id INTEGER PRIMARY KEY,
    key TEXT UNIQUE,
    guest INTEGER,               -- NULL is whoever the owner is when it goes.
    topic_kind TEXT,
    topic_id TEXT,
    file TEXT,
    quiet INTEGER NOT NULL,
    is_answer INTEGER NOT NULL,
    has_buttons INTEGER NOT NULL,
    outside INTEGER NOT NULL DEFAULT 1,
    version TEXT NOT NULL,       -- A hash of the latest text and buttons.
    delivered_at REAL,
    body TEXT                    -- NULL once delivered, so that no copy of a contact's words stays here.
);
CREATE INDEX telegram_notices_due ON telegram_notices (id) WHERE body IS NOT NULL;
CREATE INDEX telegram_notices_by_age ON telegram_notices (delivered_at);

CREATE TABLE telegram_buttons (
    data TEXT PRIMARY KEY,       -- What Telegram hands back on a press.
    notice INTEGER NOT NULL REFERENCES telegram_notices ON DELETE CASCADE,
    version TEXT NOT NULL,
    action TEXT NOT NULL
);
CREATE INDEX telegram_buttons_by_notice ON telegram_buttons (notice);

CREATE TABLE telegram_messages (
    bot INTEGER NOT NULL,
    chat INTEGER NOT NULL,
    id INTEGER NOT NULL,
    notice INTEGER NOT NULL REFERENCES telegram_notices ON DELETE CASCADE,
    part INTEGER NOT NULL,
    shows TEXT NOT NULL,         -- A hash of what it shows.
    PRIMARY KEY (bot, chat, id),
    UNIQUE (notice, bot, chat, part)
);

CREATE TABLE telegram_updates (
    position INTEGER PRIMARY KEY,
    bot INTEGER NOT NULL,
    id INTEGER NOT NULL,
    started INTEGER NOT NULL DEFAULT 0,
    body TEXT,                   -- NULL once handled.
    UNIQUE (bot, id)
);
CREATE INDEX telegram_updates_unhandled ON telegram_updates (position) WHERE body IS NOT NULL;

CREATE TABLE telegram_requests (
    id TEXT PRIMARY KEY,
    heading TEXT NOT NULL,
    detail TEXT NOT NULL,
    ending TEXT                  -- NULL while it waits for the owner.
);

CREATE TABLE telegram_conversations (
    user INTEGER NOT NULL,
    channel TEXT NOT NULL,       -- So that an owner who becomes a guest leaves the history behind.
    conversation TEXT NOT NULL,
    PRIMARY KEY (user, channel)
);
