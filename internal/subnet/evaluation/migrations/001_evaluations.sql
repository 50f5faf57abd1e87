-- +goose Up

-- Times are Unix seconds.

CREATE TABLE keys (
    id         TEXT PRIMARY KEY,
    hash       BLOB NOT NULL UNIQUE, -- SHA-256 of the secret, which has 130 random bits
    name       TEXT NOT NULL,
    credits    INTEGER NOT NULL CHECK (credits >= 0),
    created_at INTEGER NOT NULL,
    revoked    INTEGER NOT NULL DEFAULT 0,
    turn       INTEGER NOT NULL DEFAULT 0 -- rises when one of its jobs ends
) STRICT;

-- So that what was paid for is granted once.
CREATE TABLE grants (
    reference TEXT PRIMARY KEY,
    key       TEXT NOT NULL REFERENCES keys,
    credits   INTEGER NOT NULL
) STRICT;

CREATE TABLE jobs (
    position    INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    key         TEXT NOT NULL REFERENCES keys,
    idempotency TEXT,
    state       TEXT NOT NULL CHECK (state IN ('queued', 'running', 'done', 'failed', 'deleted')),
    request     TEXT NOT NULL, -- JSON
    terms       TEXT NOT NULL, -- JSON, so that a job resumes under those that it began with
    draw        TEXT NOT NULL, -- JSON: the key of its tasks
    package     BLOB,          -- until it ends
    charged     INTEGER NOT NULL,
    episodes    INTEGER NOT NULL DEFAULT 0,
    failures    INTEGER NOT NULL DEFAULT 0,
    not_before  INTEGER NOT NULL DEFAULT 0,
    outcome     TEXT NOT NULL DEFAULT '{}', -- JSON
    created_at  INTEGER NOT NULL,
    ended_at    INTEGER,
    UNIQUE (key, idempotency)
) STRICT;
CREATE INDEX jobs_by_key ON jobs (key, position);
CREATE INDEX open_jobs ON jobs (position) WHERE state IN ('queued', 'running');
CREATE INDEX ended_jobs ON jobs (ended_at) WHERE ended_at IS NOT NULL;
