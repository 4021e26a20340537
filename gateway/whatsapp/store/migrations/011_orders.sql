-- What must still be true when a card's or a send's words go, as JSON.
ALTER TABLE cards ADD COLUMN terms TEXT;
-- A row is kept only until its send has ended and been followed up.
CREATE TABLE send_terms (
    send_id INTEGER PRIMARY KEY REFERENCES sends ON DELETE CASCADE,
    terms TEXT NOT NULL
);

-- The id is the number that the customer is told.
CREATE TABLE orders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chat_id INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
    state TEXT NOT NULL,
    lines TEXT NOT NULL,
    currency TEXT NOT NULL,
    details TEXT NOT NULL,
    repeats_details INTEGER NOT NULL,
    language TEXT NOT NULL,
    card_id INTEGER REFERENCES cards ON DELETE SET NULL,
    changed_at REAL NOT NULL,
    accepted_at REAL
);
CREATE INDEX orders_by_chat ON orders (chat_id);
CREATE INDEX orders_by_card ON orders (card_id);

-- `chats.jid` may have been inferred from a title. These come only from the chat's own notification.
CREATE TABLE contacts (
    chat_id INTEGER PRIMARY KEY REFERENCES chats ON DELETE CASCADE,
    jid TEXT,
    tag TEXT,
    language TEXT
);
