-- One row for each phone. The phone is '' until one has been added. Times are seconds since the epoch.
CREATE TABLE booking_setups (
    phone TEXT PRIMARY KEY,
    setup TEXT NOT NULL DEFAULT '{}'
);

CREATE TABLE booking_calendars (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    phone TEXT NOT NULL REFERENCES booking_setups ON UPDATE CASCADE,
    kind TEXT NOT NULL CHECK (kind IN ('file', 'feed', 'caldav')),
    -- The address and the login are secrets.
    address TEXT NOT NULL,
    login TEXT NOT NULL,
    added_at REAL NOT NULL,
    tried_at REAL NOT NULL DEFAULT 0,
    read_at REAL NOT NULL DEFAULT 0,
    read_until INTEGER NOT NULL DEFAULT 0,
    read_zone TEXT NOT NULL DEFAULT '',
    problem TEXT NOT NULL DEFAULT '',
    write_problem TEXT NOT NULL DEFAULT '',
    UNIQUE (phone, address)
);

CREATE TABLE bookings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,
    phone TEXT NOT NULL REFERENCES booking_setups ON UPDATE CASCADE,
    customer TEXT,
    name TEXT NOT NULL,
    service TEXT NOT NULL,
    start INTEGER NOT NULL,
    end INTEGER NOT NULL CHECK (end > start),
    state TEXT NOT NULL CHECK (state IN ('held', 'confirmed', 'cancelled')),
    held_until REAL,
    replaces INTEGER REFERENCES bookings ON DELETE CASCADE,
    added_by_owner INTEGER NOT NULL DEFAULT 0,
    -- Each confirmation, move and cancellation adds one.
    version INTEGER NOT NULL DEFAULT 0,
    changed_at REAL NOT NULL,
    contact_told INTEGER NOT NULL DEFAULT 0,
    owner_told INTEGER NOT NULL DEFAULT 0,
    reminded INTEGER NOT NULL DEFAULT 0,
    clash_told INTEGER NOT NULL DEFAULT 0,
    -- The queue for CalDAV: a booking waits in it while its version is not the one that was copied.
    copied_to INTEGER REFERENCES booking_calendars ON DELETE SET NULL,
    copied_version INTEGER,
    -- Where its event was last written or seen: 'start/end', or '' once the owner has deleted it.
    copy_seen TEXT
);
CREATE INDEX bookings_by_time ON bookings (phone, end);
CREATE INDEX bookings_by_customer ON bookings (customer);
CREATE INDEX bookings_by_replaced ON bookings (replaces) WHERE replaces IS NOT NULL;
CREATE INDEX bookings_by_calendar ON bookings (copied_to) WHERE copied_to IS NOT NULL;

CREATE TABLE booking_busy (
    calendar_id INTEGER NOT NULL REFERENCES booking_calendars ON DELETE CASCADE,
    start INTEGER NOT NULL,
    end INTEGER NOT NULL,
    -- Set where this is a booking's own event, which the owner has moved.
    booking_id INTEGER
);
CREATE INDEX booking_busy_by_time ON booking_busy (calendar_id, end);

-- What the owner has yet to be told.
CREATE TABLE booking_news (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    calendar_id INTEGER NOT NULL REFERENCES booking_calendars ON DELETE CASCADE,
    booking_id INTEGER REFERENCES bookings ON DELETE CASCADE,
    detail TEXT NOT NULL
);
CREATE INDEX booking_news_by_calendar ON booking_news (calendar_id);
CREATE INDEX booking_news_by_booking ON booking_news (booking_id);
