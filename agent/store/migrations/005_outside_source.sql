-- Where the conversation's outside text came from, as a kind and a name with a space between them.
ALTER TABLE messages ADD COLUMN outside_source TEXT NOT NULL DEFAULT '';
