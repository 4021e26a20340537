-- The phone that was found for a name with no serial set, so that another is never taken for it.
CREATE TABLE remembered_phones (
    name TEXT PRIMARY KEY,
    serial TEXT NOT NULL
);

-- When we last touched a device, so that a restart does not take our own activity for the owner's.
CREATE TABLE last_touches (
    serial TEXT PRIMARY KEY,
    at REAL NOT NULL
);

-- The automation server that may be running on a device, so that one left by a crash can be stopped.
CREATE TABLE automation_servers (
    serial TEXT PRIMARY KEY,
    port INTEGER NOT NULL
);
