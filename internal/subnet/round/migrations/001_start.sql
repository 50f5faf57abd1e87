-- +goose Up

-- A copied commitment has its original's id, so the hotkey is part of the key.
CREATE TABLE entries (
    hotkey     TEXT NOT NULL,
    id         TEXT NOT NULL,
    package    TEXT,                       -- JSON, once the package is in hand
    digest     TEXT,
    trouble    TEXT NOT NULL DEFAULT '',   -- why it is not
    misses     INTEGER NOT NULL DEFAULT 0, -- rounds that were played without it
    seniority  INTEGER NOT NULL DEFAULT 0,
    last_close INTEGER NOT NULL DEFAULT 0, -- the last round whose close held it
    last_seen  INTEGER NOT NULL,           -- the last round closed when it was heard of
    last_run   INTEGER NOT NULL DEFAULT 0,
    result     TEXT,                       -- JSON, of last_run
    PRIMARY KEY (hotkey, id)
) STRICT;
CREATE INDEX entries_by_id ON entries (id);

CREATE TABLE packages (
    digest TEXT PRIMARY KEY,
    data   BLOB NOT NULL
) STRICT;

-- A round's columns are filled in order, a step each. Once it is paid or
-- skipped, only signed is kept.
CREATE TABLE rounds (
    number INTEGER PRIMARY KEY,
    step   TEXT NOT NULL CHECK (step IN ('closed', 'fetched', 'sealed', 'paid', 'skipped')),
    close  TEXT,
    draft  TEXT,
    signed BLOB
) STRICT;
CREATE INDEX rounds_by_step ON rounds (step, number);

-- One row: the reward state after the last round paid. It follows from the signed rounds.
CREATE TABLE standing (
    number    INTEGER NOT NULL,
    constants TEXT NOT NULL,
    state     TEXT NOT NULL
) STRICT;
INSERT INTO standing VALUES (0, '{}', '{}');
