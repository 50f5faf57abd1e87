-- +goose Up

-- One row. A block_time of 0 means stepped; otherwise the head is due to be
-- stepped + (now - started) / block_time. Times are nanoseconds.
CREATE TABLE chain (
    secret     BLOB NOT NULL,
    block_time INTEGER NOT NULL,
    started    INTEGER NOT NULL,
    stepped    INTEGER NOT NULL,
    head       INTEGER NOT NULL
) STRICT;

-- These three get a row for each block in which a call changed the thing.
CREATE TABLE subnets (
    netuid INTEGER NOT NULL,
    block  INTEGER NOT NULL,
    state  BLOB NOT NULL,
    PRIMARY KEY (netuid, block)
) STRICT;

CREATE TABLE accounts (
    id      BLOB NOT NULL,
    block   INTEGER NOT NULL,
    balance INTEGER NOT NULL,
    PRIMARY KEY (id, block)
) STRICT, WITHOUT ROWID;

-- used is the space that the hotkey has spent in that epoch.
CREATE TABLE commitments (
    netuid INTEGER NOT NULL,
    hotkey BLOB NOT NULL,
    block  INTEGER NOT NULL,
    epoch  INTEGER NOT NULL,
    used   INTEGER NOT NULL,
    data   BLOB,
    PRIMARY KEY (netuid, hotkey, block)
) STRICT;

CREATE TABLE hotkeys (
    hotkey  BLOB PRIMARY KEY,
    coldkey BLOB NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE nonces (
    signer BLOB NOT NULL,
    nonce  INTEGER NOT NULL,
    PRIMARY KEY (signer, nonce)
) STRICT, WITHOUT ROWID;

-- refusal is empty for a success.
CREATE TABLE transactions (
    hash    BLOB PRIMARY KEY,
    block   INTEGER NOT NULL,
    refusal TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE transfers (
    block  INTEGER NOT NULL,
    tx     BLOB NOT NULL,
    payer  BLOB NOT NULL,
    payee  BLOB NOT NULL,
    amount INTEGER NOT NULL
) STRICT;
CREATE INDEX transfers_by_block ON transfers (block);
