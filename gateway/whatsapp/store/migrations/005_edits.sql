-- A message that its contact edits or deletes gets a new id, so that it is news again.
-- Its place is then the id that it first had, which still gives its position in the chat.
ALTER TABLE chat_messages ADD COLUMN place INTEGER;
ALTER TABLE chat_messages ADD COLUMN edited INTEGER NOT NULL DEFAULT 0;
ALTER TABLE chat_messages ADD COLUMN forwarded INTEGER NOT NULL DEFAULT 0;
CREATE INDEX changed_messages ON chat_messages (chat_id, place) WHERE place IS NOT NULL;
