CREATE TABLE arrivals (
    flow TEXT NOT NULL,
    target TEXT NOT NULL,
    source TEXT NOT NULL,
    yields TEXT NOT NULL,
    outside INTEGER NOT NULL,
    PRIMARY KEY (flow, target, source)
);
