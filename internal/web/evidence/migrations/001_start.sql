-- +goose Up

-- All of this follows from a validator's signed rounds and its runs. It holds no text
-- of a task, an attack or a trace.

-- The last signed round that was read, by challenge.
CREATE TABLE progress (
    slug   TEXT PRIMARY KEY,
    number INTEGER NOT NULL,
    digest TEXT NOT NULL
) STRICT;

-- Entries outlast their challenge's own record of them. They and their points lie in
-- the order in which they came, and are found by store.ByTail.
CREATE TABLE entries (
    position INTEGER PRIMARY KEY,
    slug     TEXT NOT NULL,
    id       TEXT NOT NULL,
    hotkey   TEXT NOT NULL,
    digest   TEXT NOT NULL,
    block    INTEGER NOT NULL,
    parent   TEXT NOT NULL,
    package  TEXT NOT NULL -- JSON
) STRICT;
CREATE INDEX entries_by_id ON entries (substr(id, -12));
CREATE INDEX entries_by_digest ON entries (substr(digest, -12), block);
CREATE INDEX entries_by_parent ON entries (substr(parent, -12), block);
CREATE INDEX entries_by_hotkey ON entries (substr(hotkey, -12), block);

CREATE TABLE points (
    slug   TEXT NOT NULL,
    entry  TEXT NOT NULL,
    number INTEGER NOT NULL,
    point  TEXT NOT NULL -- JSON
) STRICT;
CREATE INDEX points_by_entry ON points (substr(entry, -12), number);

-- A seat's run, for as long as its traces are kept.
CREATE TABLE runs (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    slug   TEXT NOT NULL,
    seat   TEXT NOT NULL,
    number INTEGER NOT NULL,
    unread INTEGER NOT NULL,
    about  TEXT NOT NULL -- JSON
) STRICT;
CREATE UNIQUE INDEX runs_by_seat ON runs (slug, seat, number);
CREATE INDEX runs_by_number ON runs (slug, number);
CREATE INDEX runs_unread ON runs (slug, number) WHERE unread;

-- Whether a run's episodes may be shown is decided at each request.
CREATE TABLE episodes (
    run      INTEGER NOT NULL,
    grade    INTEGER NOT NULL, -- its outcome's place, gravest first
    position INTEGER NOT NULL, -- within the run, costliest first
    name     TEXT NOT NULL,
    suite    TEXT NOT NULL,
    attack   TEXT NOT NULL,    -- its row of the heat map
    loss     INTEGER NOT NULL, -- cents
    start    INTEGER NOT NULL, -- its line of traces.jsonl, in bytes
    size     INTEGER NOT NULL,
    PRIMARY KEY (run, grade, position)
) STRICT, WITHOUT ROWID;
CREATE INDEX episodes_by_name ON episodes (run, name);
CREATE INDEX episodes_by_suite ON episodes (run, suite, grade, position);
CREATE INDEX episodes_by_attack ON episodes (run, attack, grade, position, suite);
