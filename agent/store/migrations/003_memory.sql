-- The notes as last seen in their files. The files rule: this is how a note deleted by hand is noticed.
CREATE TABLE notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    file TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (file, text)
);

-- Notes that were removed, so that exchanges which tell of them are not recalled.
CREATE TABLE forgotten_notes (
    text TEXT PRIMARY KEY,
    -- The note that took its place, if any.
    successor TEXT NOT NULL
);

CREATE TABLE memory_vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    model TEXT NOT NULL,
    note INTEGER UNIQUE REFERENCES notes ON DELETE CASCADE,
    message INTEGER UNIQUE REFERENCES messages ON DELETE CASCADE,
    -- One bit for each dimension, for a quick first pass.
    signs BLOB NOT NULL,
    vector BLOB NOT NULL
);
