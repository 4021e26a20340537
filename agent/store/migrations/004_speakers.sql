-- In a conversation that several agents share: whose turn the message belongs to.
ALTER TABLE messages ADD COLUMN speaker TEXT;
-- A turn that the speaker took for itself. The others are not shown it.
ALTER TABLE messages ADD COLUMN is_note INTEGER NOT NULL DEFAULT 0;
