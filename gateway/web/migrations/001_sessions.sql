-- Only a digest, so that a copy of the database signs nobody in.
CREATE TABLE console_sessions (
    digest TEXT PRIMARY KEY,
    expires_at REAL NOT NULL
) WITHOUT ROWID;
