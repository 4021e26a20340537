-- For each chat, the last message that has had an answer. Later ones may still be owed one.
CREATE TABLE answered_chats (
    chat_id INTEGER PRIMARY KEY REFERENCES chats ON DELETE CASCADE,
    by_person INTEGER NOT NULL DEFAULT 0,    -- Or a person dismissed it.
    by_assistant INTEGER NOT NULL DEFAULT 0
);
ALTER TABLE glimpses ADD COLUMN dismissed INTEGER NOT NULL DEFAULT 0;
CREATE INDEX owners_messages ON chat_messages (chat_id, id) WHERE author = 'owner';
CREATE INDEX decisions_by_message ON decisions (chat_id, last_message);

-- Of automatic messages only a reply is an answer, and it does not answer a voice note beside the text.
-- "Your order is ready" answers nothing either.
CREATE VIEW answers AS
SELECT id AS send_id, chat_id,
       iif(ordered_by = 'assistant', 0, coalesce(after_message, message_id, 0)) AS by_person,
       iif(ordered_by = 'assistant', coalesce(after_message, message_id, 0), 0) AS by_assistant
FROM sends WHERE state IN ('sent', 'pending') AND chat_id IS NOT NULL AND key NOT LIKE 'ready:%' AND (
    ordered_by != 'assistant'
    OR EXISTS (SELECT 1 FROM decisions WHERE send_id = sends.id AND action = 'reply' AND rule IS NULL));

-- Triggers, so that every way to answer a chat takes it off the list.
CREATE TRIGGER send_answers AFTER UPDATE OF state, message_id ON sends
WHEN new.state IN ('sent', 'pending') AND (new.state != old.state OR new.message_id IS NOT NULL) BEGIN
    INSERT INTO answered_chats SELECT chat_id, by_person, by_assistant FROM answers WHERE send_id = new.id
    ON CONFLICT DO UPDATE SET by_person = max(by_person, excluded.by_person),
                              by_assistant = max(by_assistant, excluded.by_assistant);
END;
CREATE TRIGGER card_dismisses AFTER UPDATE OF state ON cards WHEN new.state = 'skipped' BEGIN
    INSERT INTO answered_chats VALUES (new.chat_id, new.last_message, 0)
    ON CONFLICT DO UPDATE SET by_person = max(by_person, excluded.by_person);
END;
-- A preview is deleted when its chat is read. If it was dismissed, so is the message that it showed.
CREATE TRIGGER preview_dismisses AFTER DELETE ON glimpses WHEN old.dismissed BEGIN
    INSERT INTO answered_chats
    SELECT chat_id, min(said.id), 0 FROM chats JOIN chat_messages AS said ON chat_id = chats.id
    WHERE phone = old.phone AND coalesce(jid = old.jid, title = old.title)
      AND author = 'contact' AND text = old.text AND seen_at >= old.seen_at GROUP BY chat_id
    ON CONFLICT DO UPDATE SET by_person = max(by_person, excluded.by_person);
END;

INSERT INTO answered_chats
SELECT chat_id, max(by_person), max(by_assistant) FROM (
    SELECT chat_id, by_person, by_assistant FROM answers
    UNION ALL SELECT chat_id, last_message, 0 FROM cards WHERE state = 'skipped')
GROUP BY chat_id;

-- Staff. A name is NULL where it was the owner or the model.
ALTER TABLE chat_rules ADD COLUMN private INTEGER NOT NULL DEFAULT 0;
ALTER TABLE cards ADD COLUMN written_by TEXT;
ALTER TABLE cards ADD COLUMN pressed_by TEXT;
CREATE TRIGGER card_pressed_again AFTER UPDATE OF state ON cards
WHEN new.state NOT IN (old.state, 'unsent') AND new.pressed_by IS NOT NULL BEGIN
    UPDATE cards SET pressed_by = NULL WHERE id = new.id;
END;

-- A chat's last message at the time that its note was removed. Cards up to there may have used the note.
CREATE TABLE past_notes (
    chat_id INTEGER PRIMARY KEY REFERENCES chats ON DELETE CASCADE,
    last_message INTEGER NOT NULL
);
CREATE TRIGGER note_changed AFTER UPDATE OF note ON chat_rules WHEN old.note NOT IN ('', new.note) BEGIN
    DELETE FROM past_notes WHERE chat_id = old.chat_id;
    INSERT INTO past_notes SELECT chat_id, max(id) FROM chat_messages WHERE chat_id = old.chat_id GROUP BY 1;
END;
CREATE TRIGGER note_moved AFTER DELETE ON chat_rules
WHEN old.note != '' AND EXISTS (SELECT 1 FROM chats WHERE id = old.chat_id) BEGIN
    DELETE FROM past_notes WHERE chat_id = old.chat_id;
    INSERT INTO past_notes SELECT chat_id, max(id) FROM chat_messages WHERE chat_id = old.chat_id GROUP BY 1;
END;
-- Nothing says which of the older cards were made with a note.
INSERT INTO past_notes SELECT chat_id, max(last_message) FROM cards GROUP BY chat_id;
