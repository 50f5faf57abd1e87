-- +goose Up

-- One row. The signing key, the rounds' secrets and the private suites follow from seed.
CREATE TABLE host (
    kind     TEXT NOT NULL,
    slug     TEXT NOT NULL,
    seed     BLOB NOT NULL,
    arrivals INTEGER NOT NULL, -- how many entries have ever come
    round    INTEGER NOT NULL, -- the one that is open
    opened   INTEGER NOT NULL  -- when, in Unix milliseconds
) STRICT;

-- What a chain would hold: each registered hotkey's present entry.
CREATE TABLE entries (
    hotkey  TEXT PRIMARY KEY,
    id      TEXT NOT NULL,
    arrival INTEGER NOT NULL,
    uid     INTEGER
) STRICT;

CREATE TABLE suites (
    last_round INTEGER PRIMARY KEY,
    name       TEXT NOT NULL,
    version    TEXT NOT NULL,
    digest     TEXT NOT NULL,
    source     BLOB NOT NULL
) STRICT;

CREATE TABLE rules (
    digest TEXT PRIMARY KEY,
    signed BLOB NOT NULL
) STRICT;

-- The first answer that each of a master's epochs got.
CREATE TABLE answers (
    id     INTEGER PRIMARY KEY,
    epoch  TEXT NOT NULL UNIQUE,
    answer BLOB NOT NULL
) STRICT;
