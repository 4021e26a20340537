-- A photo's bubble, until the owner has been sent it.
CREATE TABLE photos (
    message_id INTEGER PRIMARY KEY REFERENCES chat_messages ON DELETE CASCADE,
    jpeg BLOB NOT NULL
);

-- A voice note that has been dealt with. Its words stay out of chat_messages, where a model would see them.
CREATE TABLE voice_notes (
    message_id INTEGER PRIMARY KEY REFERENCES chat_messages ON DELETE CASCADE,
    outcome TEXT NOT NULL,
    words TEXT                   -- The transcript or the error. NULL once the owner has been told.
);
CREATE INDEX untold_voice_notes ON voice_notes (message_id) WHERE words IS NOT NULL;
CREATE INDEX voice_messages ON chat_messages (seen_at) WHERE kind = 'voice';
