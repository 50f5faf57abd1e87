-- +goose Up

-- Outside challenges that were registered through the admin routes.
CREATE TABLE challenges (
    slug   TEXT PRIMARY KEY,
    record TEXT NOT NULL -- JSON, with the token
) STRICT;

-- A row for each signed upload: it spends a nonce, and counts against a quota.
CREATE TABLE uploads (
    slug   TEXT NOT NULL,
    hotkey TEXT NOT NULL,
    nonce  TEXT NOT NULL,
    at     INTEGER NOT NULL, -- Unix seconds
    PRIMARY KEY (slug, hotkey, nonce)
) STRICT;
CREATE INDEX uploads_by_age ON uploads (at);

CREATE TABLE seals (
    id     INTEGER PRIMARY KEY,
    epoch  INTEGER NOT NULL UNIQUE,
    sealed TEXT NOT NULL -- JSON
) STRICT;
