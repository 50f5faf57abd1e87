-- +goose Up

-- These are package audit's ledger. All but checkpoints are kept for good.

CREATE TABLE closes (
    number INTEGER PRIMARY KEY,
    close  TEXT NOT NULL -- JSON, without the secret
) STRICT;

-- Every validator's signed rounds, and disputes, in the order in which they came.
CREATE TABLE documents (
    position INTEGER PRIMARY KEY,
    digest   TEXT NOT NULL UNIQUE,
    trail    TEXT NOT NULL,            -- a digest of all digests up to here, in order
    kind     TEXT NOT NULL CHECK (kind IN ('round', 'dispute')),
    number   INTEGER NOT NULL,
    signer   TEXT NOT NULL,
    arrived  INTEGER NOT NULL,         -- the final block at the time
    fault    TEXT NOT NULL DEFAULT '', -- what a round shows by itself, or a dispute's evidence does
    finding  TEXT,                     -- JSON: of a round's audit, or of a dispute's evidence
    data     BLOB NOT NULL
) STRICT;
CREATE INDEX documents_by_number ON documents (number, kind, signer);

-- How far each peer's ledger has been read, at least.
CREATE TABLE bookmarks (
    peer     TEXT PRIMARY KEY,
    bookmark TEXT NOT NULL -- JSON
) STRICT;

-- The evidence that decided a dispute, so that others can decide it too.
CREATE TABLE exhibits (
    round TEXT NOT NULL,
    seat  TEXT NOT NULL,
    data  BLOB NOT NULL,
    PRIMARY KEY (round, seat)
) STRICT;

-- The standing after each of the last rounds pooled, and before the first. What
-- changes a round deletes those from it on.
CREATE TABLE checkpoints (
    number   INTEGER PRIMARY KEY,
    standing TEXT NOT NULL
) STRICT;
INSERT INTO checkpoints SELECT number, json_set(state, '$.Number', number, '$.Constants', json(constants)) FROM standing;

-- A round may be pooled again, so its number does not say whether the standing has changed.
-- Every request reads the revision, so it comes before the state's many pages.
CREATE TABLE revised (
    revision  INTEGER NOT NULL,
    number    INTEGER NOT NULL,
    constants TEXT NOT NULL,
    state     TEXT NOT NULL
) STRICT;
INSERT INTO revised SELECT 0, number, constants, state FROM standing;
DROP TABLE standing;
ALTER TABLE revised RENAME TO standing;
