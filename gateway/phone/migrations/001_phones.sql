-- The phone that was found for a name with no serial set, so that another is never taken for it.
CREATE TABLE remembered_phones (
    name TEXT PRIMARY KEY,
    serial TEXT NOT NULL
);

-- The hardware serial of the phone first met at a wireless address, and where it was last found.
CREATE TABLE wireless_phones (
    name TEXT NOT NULL,
    first_address TEXT NOT NULL,
    serial TEXT NOT NULL,
    last_address TEXT NOT NULL,
    PRIMARY KEY (name, first_address)
);

-- A try of the PIN that failed or, if it opened the phone, that awaits locking it again.
CREATE TABLE pin_attempts (
    serial TEXT PRIMARY KEY,
    digest BLOB NOT NULL,
    opened INTEGER NOT NULL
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
