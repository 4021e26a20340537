-- 0: read on the screen. 1: known only from a notification. 2: notified, and then not found on the screen.
ALTER TABLE chat_messages ADD COLUMN unseen INTEGER NOT NULL DEFAULT 0;
CREATE INDEX unseen_messages ON chat_messages (chat_id) WHERE unseen = 1;

-- Each chat's key, and what its notification last listed. The entries hold checksums, not words.
CREATE TABLE notified_chats (
    chat_id INTEGER PRIMARY KEY REFERENCES chats ON DELETE CASCADE,
    phone TEXT NOT NULL,
    key TEXT NOT NULL,
    entries TEXT NOT NULL DEFAULT '[]',
    is_showing INTEGER NOT NULL DEFAULT 0,
    is_partial INTEGER NOT NULL DEFAULT 0,     -- It shows something that only the screen can give.
    was_withdrawn INTEGER NOT NULL DEFAULT 0,  -- It went by itself, so the owner may have read the chat.
    needs_look INTEGER NOT NULL DEFAULT 0,     -- The next round opens the chat, even with no badge.
    UNIQUE (phone, key)
);
