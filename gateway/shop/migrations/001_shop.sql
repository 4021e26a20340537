-- A revision is never used twice, so the list of revisions says whether anything has changed.
CREATE TABLE shop_publications (
    revision INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    is_linked INTEGER NOT NULL,
    read_at REAL NOT NULL,
    failure TEXT,
    content TEXT NOT NULL,
    file BLOB
);

-- `upload` is the whole table, kept only while a question is open.
CREATE TABLE shop_previews (
    id TEXT PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    made_at REAL NOT NULL,
    content TEXT NOT NULL,
    file BLOB,
    upload BLOB
);

-- Rows outlive their items, so that an id never comes to mean something else.
CREATE TABLE shop_item_ids (
    id INTEGER PRIMARY KEY,
    publication TEXT NOT NULL,
    name TEXT NOT NULL,
    identity TEXT NOT NULL
);
CREATE INDEX shop_item_ids_by_publication ON shop_item_ids (publication);

-- A rowid is the publication's revision times a million, plus the item's or passage's position.
CREATE VIRTUAL TABLE shop_item_words USING fts5 (name, details, tokenize = 'ascii');
CREATE VIRTUAL TABLE shop_passage_words USING fts5 (name, details, tokenize = 'ascii');

CREATE TABLE shop_customer_rows (id INTEGER PRIMARY KEY, number TEXT NOT NULL, cells TEXT NOT NULL);
CREATE INDEX shop_customer_rows_by_number ON shop_customer_rows (number);
CREATE TABLE shop_customer_tags (tag TEXT PRIMARY KEY, number TEXT NOT NULL) WITHOUT ROWID;
