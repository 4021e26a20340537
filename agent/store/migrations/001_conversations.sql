CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    channel TEXT NOT NULL,
    project INTEGER NOT NULL,
    agent TEXT,
    title TEXT NOT NULL,
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL
);
CREATE INDEX conversations_by_channel ON conversations (channel, updated_at);
CREATE INDEX conversations_by_time ON conversations (updated_at);

CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    turn INTEGER NOT NULL,
    role TEXT NOT NULL,
    -- What the owner or the assistant said. Empty for tool results and the loop's own nudges.
    text TEXT NOT NULL,
    -- The whole message, as JSON.
    body TEXT NOT NULL,
    -- Written while outside text was in the context, so it may repeat some.
    outside INTEGER NOT NULL,
    -- The hosts that the conversation had opened by then, between spaces.
    hosts TEXT NOT NULL DEFAULT '',
    in_context INTEGER NOT NULL DEFAULT 1,
    -- Stands in the context for older turns, and is no part of the record.
    is_summary INTEGER NOT NULL DEFAULT 0,
    -- In a conversation that several agents share: whose turn the message belongs to.
    speaker TEXT,
    -- A turn that the speaker took for itself. The others are not shown it.
    is_note INTEGER NOT NULL DEFAULT 0,
    at REAL NOT NULL
);
CREATE INDEX messages_by_conversation ON messages (conversation, in_context, id);
CREATE INDEX messages_by_turn ON messages (conversation, turn);

CREATE TRIGGER messages_touch_conversation AFTER INSERT ON messages BEGIN
    UPDATE conversations SET updated_at = new.at WHERE id = new.conversation;
END;
