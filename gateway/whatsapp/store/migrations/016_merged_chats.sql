-- The ids of records that were joined to another. A report may have given the owner such an id to type.
CREATE TABLE merged_chats (
    old_id INTEGER PRIMARY KEY,
    chat_id INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE
);
CREATE INDEX merged_chats_by_chat ON merged_chats (chat_id);
