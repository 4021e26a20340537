CREATE TABLE routines (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    -- The name without case or accents.
    spelling TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    schedule TEXT NOT NULL,
    prompt TEXT NOT NULL,
    project INTEGER NOT NULL,
    agent TEXT,
    model TEXT,
    model_fallback INTEGER NOT NULL DEFAULT 1,
    -- NULL follows the owner's.
    timezone TEXT,
    -- Made in a conversation that held outside text.
    outside INTEGER NOT NULL,
    created_at REAL NOT NULL,
    enabled INTEGER NOT NULL DEFAULT 1,
    -- NULL when disabled or over.
    next_at REAL,
    -- The zone that next_at was worked out in.
    reckoned_in TEXT NOT NULL,
    -- Its last run failed.
    failing INTEGER NOT NULL DEFAULT 0,
    -- When the owner was told of a failure, unless they have had a good result since.
    warned_at REAL
);
CREATE INDEX routines_by_time ON routines (next_at);

CREATE TABLE routine_runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    routine INTEGER NOT NULL REFERENCES routines ON DELETE CASCADE,
    conversation TEXT NOT NULL,
    started_at REAL NOT NULL,
    state TEXT NOT NULL DEFAULT 'running',
    result TEXT NOT NULL DEFAULT '',
    outside INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX routine_runs_by_routine ON routine_runs (routine, id);
CREATE UNIQUE INDEX routine_runs_never_overlap ON routine_runs (routine) WHERE state = 'running';
