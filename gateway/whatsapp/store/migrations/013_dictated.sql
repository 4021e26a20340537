-- A message that the owner dictated, while it waits for its time or its notice waits for the outcome.
CREATE TABLE dictated (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    phone TEXT NOT NULL,
    chat_id INTEGER REFERENCES chats ON DELETE CASCADE,
    recipient TEXT NOT NULL,  -- The chat's title, or the name or number to look up.
    text TEXT NOT NULL,
    notice TEXT,              -- The key of the owner's notice that shows it.
    due_at REAL,              -- NULL for one that was to go at once.
    send_id INTEGER REFERENCES sends ON DELETE CASCADE,
    is_held INTEGER NOT NULL,
    ordered_at REAL NOT NULL,
    after_message INTEGER NOT NULL  -- The newest message of any chat when it was ordered.
);
CREATE INDEX dictated_by_chat ON dictated (chat_id);
CREATE INDEX dictated_by_send ON dictated (send_id);

-- A send whose key starts with "shown:" has its outcome shown in its approval. If it ends within a minute, the
-- owner is still watching, so it is kept out of the digest.
CREATE TRIGGER shown_send_ended BEFORE INSERT ON unreported_sends
WHEN EXISTS (SELECT 1 FROM sends WHERE id = new.send_id AND key GLOB 'shown:*'
             AND state IN ('sent', 'pending', 'failed') AND changed_at - queued_at < 60)
BEGIN
    DELETE FROM unreported_sends WHERE send_id = new.send_id;
    SELECT RAISE(IGNORE);
END;
