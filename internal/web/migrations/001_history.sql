-- +goose Up

-- Scores are in millionths.

-- This validator's signed rounds.
CREATE TABLE rounds (
    challenge TEXT NOT NULL,
    number    INTEGER NOT NULL,
    block     INTEGER NOT NULL,
    entries   INTEGER NOT NULL, -- that were measured
    episodes  INTEGER NOT NULL,
    best      INTEGER,
    baseline  INTEGER,
    PRIMARY KEY (challenge, number)
) STRICT, WITHOUT ROWID;
CREATE INDEX rounds_by_block ON rounds (block DESC, challenge);

-- Each seat's last result in them, the baseline's too.
CREATE TABLE results (
    challenge TEXT NOT NULL,
    id        TEXT NOT NULL,
    round     INTEGER NOT NULL,
    tasks     INTEGER NOT NULL,
    mean      INTEGER NOT NULL,
    low       INTEGER NOT NULL,
    high      INTEGER NOT NULL,
    PRIMARY KEY (challenge, id)
) STRICT, WITHOUT ROWID;

-- Every entry that a round has held, as it was last known. A driver prunes its own.
-- Rows lie in the order in which they came, and are found by store.ByTail.
CREATE TABLE entries (
    position  INTEGER PRIMARY KEY,
    challenge TEXT NOT NULL,
    id        TEXT NOT NULL,
    hotkey    TEXT NOT NULL,
    digest    TEXT NOT NULL,
    block     INTEGER NOT NULL,
    round     INTEGER NOT NULL,         -- its first
    name      TEXT NOT NULL DEFAULT '',
    parent    TEXT NOT NULL DEFAULT '', -- a digest, on its miner's word
    rival     TEXT NOT NULL DEFAULT '',
    stage     TEXT NOT NULL DEFAULT '', -- or why it closed
    score     INTEGER,                  -- pooled and smoothed
    gain      INTEGER
) STRICT;
CREATE INDEX entries_by_id ON entries (substr(id, -12));
CREATE INDEX entries_by_digest ON entries (substr(digest, -12), block);
CREATE INDEX entries_in_order ON entries (challenge, block, id);
CREATE INDEX entries_with_gain ON entries (challenge, block, id) WHERE gain IS NOT NULL;

-- How many entries each challenge has had. Counting them would take longer with every round.
CREATE TABLE totals (
    challenge TEXT PRIMARY KEY,
    entries   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- +goose StatementBegin
CREATE TRIGGER count_entry AFTER INSERT ON entries BEGIN
    INSERT INTO totals VALUES (new.challenge, 1) ON CONFLICT DO UPDATE SET entries = entries + 1;
END;
-- +goose StatementEnd
