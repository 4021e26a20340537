-- Both are written before the first step, and a send never changes its route.
ALTER TABLE sends ADD COLUMN route TEXT;
ALTER TABLE sends ADD COLUMN handle TEXT;

-- The link gives no jid. Its hash, Android's tag, lets a preview follow a rename.
ALTER TABLE glimpses ADD COLUMN tag TEXT;

CREATE TABLE linked_phones (
    phone TEXT PRIMARY KEY,
    own_label TEXT,               -- The sender that our last confirmed reply came back with.
    unconfirmed INTEGER NOT NULL  -- How many replies in a row did not come back.
);

-- A held send stays queued for the screen while a card warns about it. These are triggers, so that no
-- writer of either table can leave both the send and its card able to send the same words.
CREATE TRIGGER warning_closed AFTER UPDATE OF state ON cards
WHEN new.rule = 'maybe_answered' AND old.state = 'open' AND new.state NOT IN ('open', 'approved') BEGIN
    UPDATE sends SET state = 'superseded', step = 'done' WHERE id = old.send_id AND step = 'waiting';
END;

CREATE TRIGGER warning_approved AFTER UPDATE OF state ON cards
WHEN new.rule = 'maybe_answered' AND old.state != 'approved' AND new.state = 'approved' BEGIN
    UPDATE sends SET ordered_by = 'owner' WHERE id = new.send_id AND step = 'waiting';
    UPDATE notified_chats SET was_withdrawn = 0 WHERE chat_id = new.chat_id;
END;

CREATE TRIGGER held_send_begun AFTER UPDATE OF step ON sends
WHEN old.step = 'waiting' AND new.step IN ('typing', 'replying') BEGIN
    UPDATE cards SET state = 'approved', changed = 1
    WHERE send_id = new.id AND state = 'open' AND rule = 'maybe_answered';
END;

-- The messages of an overtaken reply are decided again, so its card must not be able to answer them too.
CREATE TRIGGER held_reply_overtaken AFTER UPDATE OF state ON sends
WHEN new.state = 'superseded' AND new.ordered_by = 'assistant' AND NOT EXISTS (
    SELECT 1 FROM chat_messages WHERE chat_id = new.chat_id AND id > new.after_message AND author = 'owner')
BEGIN
    UPDATE cards SET state = 'replaced', changed = 1
    WHERE send_id = new.id AND state = 'open' AND rule = 'maybe_answered';
END;
