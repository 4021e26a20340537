-- Times when a chat may have been open with nobody at the phone. A finished scan deletes them.
CREATE TABLE unwatched_times (
    phone TEXT NOT NULL,
    since REAL NOT NULL,
    until REAL NOT NULL
);
