-- +goose Up

-- One row. Every block after opened, up to and with block, has been read.
CREATE TABLE ledger (
    genesis TEXT NOT NULL,
    market  TEXT NOT NULL,
    opened  INTEGER NOT NULL,
    block   INTEGER NOT NULL,
    hash    TEXT NOT NULL
) STRICT;

-- An entry is one event, and its key keeps it from being booked twice.
CREATE TABLE entries (
    id      INTEGER PRIMARY KEY,
    key     TEXT NOT NULL UNIQUE,
    block   INTEGER NOT NULL,
    kind    TEXT NOT NULL,
    invoice TEXT NOT NULL,
    note    TEXT NOT NULL,
    tx      TEXT NOT NULL
) STRICT;
CREATE INDEX entries_by_kind ON entries (kind, block);

-- A posting holds both of its sides, so no row can unbalance the ledger.
CREATE TABLE postings (
    id     INTEGER PRIMARY KEY,
    entry  INTEGER NOT NULL REFERENCES entries,
    debit  TEXT NOT NULL,
    credit TEXT NOT NULL CHECK (credit != debit),
    amount INTEGER NOT NULL CHECK (amount > 0)
) STRICT;
CREATE INDEX postings_by_entry ON postings (entry);
CREATE INDEX postings_by_debit ON postings (debit);
CREATE INDEX postings_by_credit ON postings (credit);

-- Credits less debits. Only what the chain does unasked can overdraw an account.
CREATE TABLE accounts (
    name    TEXT PRIMARY KEY,
    balance INTEGER NOT NULL,
    CONSTRAINT overdrawn CHECK (balance >= 0 OR name IN ('cash', 'operations') OR name GLOB 'owed:*')
) STRICT, WITHOUT ROWID;

-- +goose StatementBegin
CREATE TRIGGER post AFTER INSERT ON postings BEGIN
    INSERT OR IGNORE INTO accounts VALUES (new.debit, 0), (new.credit, 0);
    UPDATE accounts SET balance = balance - new.amount WHERE name = new.debit;
    UPDATE accounts SET balance = balance + new.amount WHERE name = new.credit;
END;
CREATE TRIGGER postings_stay BEFORE UPDATE ON postings BEGIN SELECT raise(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER postings_last BEFORE DELETE ON postings BEGIN SELECT raise(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER entries_stay BEFORE UPDATE ON entries BEGIN SELECT raise(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER entries_last BEFORE DELETE ON entries BEGIN SELECT raise(ABORT, 'the ledger is append-only'); END;
-- +goose StatementEnd

CREATE TABLE invoices (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    key        TEXT NOT NULL,
    payer      TEXT NOT NULL,
    purpose    TEXT NOT NULL,
    reference  TEXT NOT NULL,
    amount     INTEGER NOT NULL CHECK (amount > 0),
    seller     TEXT NOT NULL,
    miners     INTEGER NOT NULL,
    operations INTEGER NOT NULL,
    buybacks   INTEGER NOT NULL,
    expires    INTEGER NOT NULL,
    opened     INTEGER NOT NULL,
    state      TEXT NOT NULL,
    paid_at    INTEGER NOT NULL DEFAULT 0,
    delivered  INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX invoices_by_payer ON invoices (payer, state);
CREATE INDEX invoices_by_reference ON invoices (reference);
CREATE INDEX invoices_by_state ON invoices (state, expires);
CREATE INDEX invoices_to_deliver ON invoices (purpose) WHERE state = 'paid' AND NOT delivered;

CREATE TABLE payouts (
    number  INTEGER PRIMARY KEY,
    payee   TEXT NOT NULL,
    amount  INTEGER NOT NULL CHECK (amount > 0),
    cut_at  INTEGER NOT NULL,
    state   TEXT NOT NULL,
    paid_at INTEGER NOT NULL DEFAULT 0,
    tx      TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX payouts_by_payee ON payouts (payee);
CREATE UNIQUE INDEX payouts_open ON payouts (payee) WHERE state = 'open';
