-- +goose Up

-- How many entries each challenge has had. Counting them would take longer with every round.
CREATE TABLE totals (
    challenge TEXT PRIMARY KEY,
    entries   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO totals SELECT challenge, count(*) FROM entries GROUP BY challenge;

-- +goose StatementBegin
CREATE TRIGGER count_entry AFTER INSERT ON entries BEGIN
    INSERT INTO totals VALUES (new.challenge, 1) ON CONFLICT DO UPDATE SET entries = entries + 1;
END;
-- +goose StatementEnd
