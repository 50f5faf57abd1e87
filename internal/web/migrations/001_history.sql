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
CREATE TABLE entries (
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
    gain      INTEGER,
    PRIMARY KEY (challenge, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX entries_in_order ON entries (challenge, block, id);
CREATE INDEX entries_by_digest ON entries (challenge, digest, block, id);
CREATE INDEX entries_with_gain ON entries (challenge, block, id) WHERE gain IS NOT NULL;
