-- +goose Up

-- The market's own copies, which outlast a challenge's pruning.
CREATE TABLE packages (
    digest TEXT PRIMARY KEY,
    data   BLOB NOT NULL
) STRICT;

-- A row is never deleted, so no earlier offer can be given again.
CREATE TABLE listings (
    id      TEXT PRIMARY KEY,
    hotkey  TEXT NOT NULL,
    digest  TEXT NOT NULL,
    state   TEXT NOT NULL,
    listing TEXT NOT NULL
) STRICT;
CREATE INDEX listings_by_hotkey ON listings (hotkey, state);

CREATE TABLE purchases (
    buyer   TEXT NOT NULL,
    listing TEXT NOT NULL REFERENCES listings,
    PRIMARY KEY (listing, buyer)
) STRICT, WITHOUT ROWID;

CREATE TABLE tracks (
    slug  TEXT PRIMARY KEY,
    state TEXT NOT NULL,
    track TEXT NOT NULL,
    suite BLOB
) STRICT;
