-- The words of each message, under its id. search.py fills it as it searches, so storing a message costs nothing here.
CREATE VIRTUAL TABLE message_words USING fts5 (words, tokenize = 'ascii', prefix = 5);

CREATE TRIGGER messages_forget_words AFTER DELETE ON messages BEGIN
    DELETE FROM message_words WHERE rowid = old.id;
END;
