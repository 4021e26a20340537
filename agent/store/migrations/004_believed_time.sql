-- What those who delete old records make of the machine's clock.
CREATE TABLE believed_time (
    only INTEGER PRIMARY KEY CHECK (only = 1),
    at REAL NOT NULL,   -- The latest time that it went by.
    leapt_to REAL       -- What the clock read when it was first found far past that.
);
