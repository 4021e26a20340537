CREATE TABLE arrivals (
    flow TEXT NOT NULL,
    target TEXT NOT NULL,
    source TEXT NOT NULL,
    yields TEXT NOT NULL,
    mandate TEXT NOT NULL,
    PRIMARY KEY (flow, target, source)
);
