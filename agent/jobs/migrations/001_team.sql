CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    project INTEGER NOT NULL,
    sender TEXT NOT NULL,
    recipient TEXT NOT NULL,
    message TEXT NOT NULL,
    conversation TEXT NOT NULL,
    mandate TEXT NOT NULL,
    background INTEGER NOT NULL,
    -- JSON that belongs to the kind of job, such as a plan's finished steps.
    state TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'running',
    result TEXT NOT NULL DEFAULT '',
    outside INTEGER NOT NULL,
    owed TEXT,
    started_at REAL NOT NULL,
    ended_at REAL
);
CREATE INDEX jobs_by_status ON jobs (status);
CREATE INDEX jobs_owing ON jobs (id) WHERE owed IS NOT NULL;

CREATE TABLE rooms (
    project INTEGER NOT NULL,
    name TEXT NOT NULL PRIMARY KEY COLLATE NOCASE,
    members TEXT NOT NULL,
    conversation TEXT NOT NULL
);
