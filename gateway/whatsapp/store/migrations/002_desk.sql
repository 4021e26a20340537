-- Alerts merge into a count, so that a flood of them takes no room.
CREATE TABLE desks (
    phone TEXT PRIMARY KEY,
    wakeups INTEGER NOT NULL DEFAULT 0,
    blank_alerts INTEGER NOT NULL DEFAULT 0,
    last_alert_at REAL,
    surveyed INTEGER NOT NULL DEFAULT 0,
    digests_booked_until REAL NOT NULL DEFAULT 0
);

-- A message as an alert or a notification showed it, with its chat still closed.
CREATE TABLE glimpses (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    phone TEXT NOT NULL,
    name TEXT NOT NULL,
    title TEXT NOT NULL,
    sender TEXT,
    text TEXT NOT NULL,
    written_at REAL,
    seen_at REAL NOT NULL,
    any_phone INTEGER NOT NULL,  -- Its alert did not say which phone it was from.
    missed INTEGER NOT NULL,     -- It had a notification, yet a whole round found no unread chat for it.
    state TEXT NOT NULL DEFAULT 'new' CHECK (state IN ('new', 'due', 'told'))
);
CREATE INDEX glimpses_by_name ON glimpses (phone, name);
CREATE INDEX glimpses_by_state ON glimpses (phone, state);

-- Messages that reached the owner ahead of their digest.
CREATE TABLE told_messages (
    message_id INTEGER PRIMARY KEY REFERENCES chat_messages ON DELETE CASCADE
);

CREATE TABLE cards (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chat_id INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
    first_message INTEGER NOT NULL,
    last_message INTEGER NOT NULL,
    reason TEXT NOT NULL,
    rule TEXT,
    proposal TEXT NOT NULL,
    owners_words INTEGER NOT NULL,
    hold TEXT,                                   -- The rule that keeps the assistant out of the chat.
    holding_id INTEGER REFERENCES sends ON DELETE SET NULL,   -- The line that says we are checking.
    raised_at REAL NOT NULL,                     -- Or when the owner claimed it.
    state TEXT NOT NULL DEFAULT 'open',
    outdated INTEGER NOT NULL DEFAULT 0,
    send_id INTEGER REFERENCES sends ON DELETE SET NULL,
    published INTEGER NOT NULL DEFAULT 0,        -- Its proposal was added to public.md.
    reminded INTEGER NOT NULL DEFAULT 0,
    posted INTEGER NOT NULL DEFAULT 0,           -- The owner has had a notice of it.
    changed INTEGER NOT NULL DEFAULT 1           -- That notice is due, or out of date.
);
CREATE INDEX cards_by_chat ON cards (chat_id);
CREATE INDEX cards_by_state ON cards (state);
CREATE INDEX cards_by_send ON cards (send_id);
CREATE INDEX cards_by_holding_line ON cards (holding_id);
CREATE INDEX changed_cards ON cards (changed) WHERE changed = 1;

CREATE TABLE decisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chat_id INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
    first_message INTEGER NOT NULL,
    last_message INTEGER NOT NULL,
    action TEXT NOT NULL,
    rule TEXT,
    remark TEXT NOT NULL,
    urgent INTEGER NOT NULL,
    send_id INTEGER REFERENCES sends ON DELETE SET NULL,
    decided_at REAL NOT NULL,
    reported_at REAL
);
CREATE INDEX decisions_by_chat ON decisions (chat_id, id);
CREATE INDEX decisions_by_send ON decisions (send_id);
CREATE INDEX unreported_decisions ON decisions (reported_at) WHERE reported_at IS NULL;

CREATE INDEX sends_by_time ON sends (phone, changed_at);
CREATE INDEX contacts_messages_by_time ON chat_messages (coalesce(written_at, seen_at))
    WHERE fresh AND author = 'contact';

-- A trigger, so that no writer of the outbox can change a send's fate without the owner hearing of it.
CREATE TABLE unreported_sends (
    send_id INTEGER PRIMARY KEY REFERENCES sends ON DELETE CASCADE
);
CREATE TRIGGER send_changed AFTER UPDATE OF state ON sends WHEN new.state != old.state BEGIN
    INSERT OR IGNORE INTO unreported_sends VALUES (new.id);
    UPDATE cards SET changed = 1 WHERE send_id = new.id OR holding_id = new.id;
END;

-- By name, because a rule has to apply before its chat is ever opened.
CREATE TABLE chat_rules (
    name TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    mode TEXT,
    note TEXT NOT NULL DEFAULT ''
);

CREATE TABLE backlog (
    phone TEXT NOT NULL,
    name TEXT NOT NULL,
    preview TEXT NOT NULL,
    unread INTEGER NOT NULL,
    title TEXT NOT NULL,
    told INTEGER NOT NULL DEFAULT 0,
    released INTEGER NOT NULL DEFAULT 0,         -- The owner allows it to be opened.
    PRIMARY KEY (phone, name, preview, unread)
);

-- Chats whose row showed no time of day when they were opened. Their bubbles do not show the day.
CREATE TABLE undated_chats (
    phone TEXT NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (phone, name)
) WITHOUT ROWID;

CREATE TABLE troubles (
    phone TEXT NOT NULL,
    subject TEXT NOT NULL,
    code TEXT NOT NULL,
    detail TEXT NOT NULL,
    picture TEXT,
    told INTEGER NOT NULL DEFAULT 0,
    ended INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (phone, subject)
);
