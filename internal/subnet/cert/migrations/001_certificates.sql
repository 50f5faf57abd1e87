-- +goose Up

CREATE TABLE certificates (
    position   INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    digest     TEXT NOT NULL,
    root       TEXT NOT NULL,
    level      TEXT NOT NULL,
    -- The challenge and ID of a round's entry. A customer's has none, and is listed nowhere.
    challenge  TEXT NOT NULL,
    entry      TEXT NOT NULL,
    expires_at INTEGER NOT NULL, -- Unix seconds
    revoked_at INTEGER,
    reason     TEXT NOT NULL DEFAULT '',
    envelope   BLOB NOT NULL,
    UNIQUE (digest, root)
) STRICT;
CREATE INDEX listed ON certificates (position) WHERE entry != '';
CREATE INDEX revoked ON certificates (expires_at) WHERE revoked_at IS NOT NULL;
