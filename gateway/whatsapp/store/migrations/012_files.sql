-- A send's file. Its words go as the caption or, if the file went without them, as the next message.
ALTER TABLE sends ADD COLUMN file_name TEXT;
ALTER TABLE sends ADD COLUMN file_type TEXT;
ALTER TABLE sends ADD COLUMN file_sent INTEGER NOT NULL DEFAULT 0;

CREATE TABLE send_files (
    send_id INTEGER PRIMARY KEY REFERENCES sends ON DELETE CASCADE,
    data BLOB NOT NULL
);
CREATE TRIGGER file_send_ended AFTER UPDATE OF step ON sends
WHEN new.step = 'done' AND new.file_name IS NOT NULL BEGIN
    DELETE FROM send_files WHERE send_id = new.id;
END;

-- Written before a file is copied to a phone, and kept until that copy has been deleted.
CREATE TABLE pushed_files (
    phone TEXT NOT NULL,
    path TEXT NOT NULL,
    PRIMARY KEY (phone, path)
);

CREATE TABLE file_tests (
    phone TEXT PRIMARY KEY,
    own_jid TEXT NOT NULL,  -- Of the "Message yourself" chat, which no notification ever shows.
    passed_on TEXT          -- The device and WhatsApp's version family. NULL if files may not be sent.
);
