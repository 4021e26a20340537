CREATE TABLE tasks (
    id INTEGER PRIMARY KEY,
    project INTEGER NOT NULL,
    title TEXT NOT NULL,
    details TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'open',
    due TEXT,
    created_at REAL NOT NULL,
    -- Written by a turn that had met outside text, so it may repeat some.
    outside INTEGER NOT NULL
);

CREATE TABLE task_comments (
    id INTEGER PRIMARY KEY,
    task INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
    author TEXT NOT NULL,
    text TEXT NOT NULL,
    created_at REAL NOT NULL,
    outside INTEGER NOT NULL
);
CREATE INDEX task_comments_by_task ON task_comments (task);
