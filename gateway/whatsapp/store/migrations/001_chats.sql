CREATE TABLE phones (
    name TEXT PRIMARY KEY,
    met_at REAL NOT NULL,
    fully_scanned_at REAL
);

-- Two chats may share a title.
CREATE TABLE chats (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    phone TEXT NOT NULL,
    title TEXT NOT NULL,
    jid TEXT,
    kind TEXT NOT NULL,
    read_only INTEGER NOT NULL,
    decided_through INTEGER NOT NULL DEFAULT 0,
    uninvited INTEGER NOT NULL DEFAULT 0,
    UNIQUE (phone, jid)
);
CREATE INDEX chats_by_title ON chats (phone, title);

CREATE TABLE chat_messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chat_id INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
    author TEXT NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL,
    detail TEXT,
    folded TEXT, -- Both without case or accents, for searching. NULL where LIKE can use the text.
    sender TEXT,
    quoted TEXT,
    time TEXT,
    fresh INTEGER NOT NULL,
    seen_at REAL NOT NULL,
    written_at REAL,
    earlier_day INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX chat_messages_by_chat ON chat_messages (chat_id, id);
CREATE INDEX fresh_messages ON chat_messages (chat_id, id) WHERE fresh;

-- Each row of the chat list as it was last seen. A settled one was part of a scan that finished.
CREATE TABLE listed_chats (
    phone TEXT NOT NULL,
    title TEXT NOT NULL,
    preview TEXT NOT NULL,
    time TEXT NOT NULL,
    unread INTEGER NOT NULL,
    muted INTEGER NOT NULL,
    seen_at REAL NOT NULL,
    settled INTEGER NOT NULL,
    PRIMARY KEY (phone, title, preview, time, unread)
) WITHOUT ROWID;

-- Written before a chat is opened, and kept until its row shows that nothing in it went unread.
CREATE TABLE visits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    phone TEXT NOT NULL,
    title TEXT NOT NULL,
    preview TEXT NOT NULL,
    time TEXT NOT NULL,
    unread INTEGER NOT NULL,
    jid TEXT,
    chat_id INTEGER REFERENCES chats ON DELETE CASCADE,
    missed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX visits_by_chat ON visits (chat_id);

CREATE TABLE sends (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    phone TEXT NOT NULL,
    chat_id INTEGER REFERENCES chats ON DELETE CASCADE,
    recipient TEXT,
    text TEXT NOT NULL,
    ordered_by TEXT NOT NULL,
    after_message INTEGER,
    state TEXT NOT NULL DEFAULT 'queued',
    step TEXT NOT NULL DEFAULT 'waiting',
    obstacle TEXT,
    message_id INTEGER REFERENCES chat_messages ON DELETE SET NULL,
    queued_at REAL NOT NULL,
    expires_at REAL NOT NULL,
    changed_at REAL NOT NULL
);
CREATE INDEX sends_by_chat ON sends (chat_id, id);
CREATE INDEX sends_by_message ON sends (message_id);
CREATE INDEX open_sends ON sends (phone, id) WHERE step != 'done';
