-- Rules that were filed under a folded name. SQL cannot fold names, so books/old_rules.py empties this table.
ALTER TABLE chat_rules RENAME TO old_chat_rules;

CREATE TABLE chat_rules (
    id INTEGER PRIMARY KEY,
    chat_id INTEGER UNIQUE REFERENCES chats ON DELETE CASCADE,
    typed_name TEXT,                       -- Set instead of chat_id, until a chat has that name.
    mode TEXT,
    note TEXT NOT NULL DEFAULT '',
    unused_note TEXT NOT NULL DEFAULT '',  -- It was set on a name that several chats have.
    unopened INTEGER NOT NULL DEFAULT 0,   -- The chat's record was made without opening it.
    likely_jid TEXT,                       -- From a notification with its title, which may be a namesake's.
    presence TEXT CHECK (presence IN ('listed', 'missing')),   -- Of its row. NULL until one is seen.
    CHECK ((chat_id IS NULL) != (typed_name IS NULL))
);

-- New titles that may be this chat's, after a rename.
CREATE TABLE possible_titles (
    chat_id INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
    title TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('checking', 'held', 'told', 'notified')),
    matches INTEGER NOT NULL DEFAULT 0,    -- Its row, number or likely jid is the chat's.
    PRIMARY KEY (chat_id, title)
);
