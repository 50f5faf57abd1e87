-- +goose Up

-- What over half of the stake has signed of a member's round. It follows from the documents.
CREATE TABLE rulings (
    number        INTEGER NOT NULL,
    validator     TEXT NOT NULL,
    fate          TEXT NOT NULL,
    digest        TEXT NOT NULL,
    false_dispute INTEGER NOT NULL,
    PRIMARY KEY (number, validator)
) STRICT;

-- JSON: the fates that pooling gave to rounds which it left out, by hotkey.
ALTER TABLE closes ADD COLUMN left_out TEXT NOT NULL DEFAULT '{}';
