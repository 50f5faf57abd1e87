-- +goose Up

-- What later listings are compared with: 4 bytes for each phrase of a package's instructions.
CREATE TABLE phrases (
    digest TEXT PRIMARY KEY REFERENCES packages ON DELETE CASCADE,
    hashes BLOB NOT NULL
) STRICT;
