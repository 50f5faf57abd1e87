package local

import (
	"bytes"
	"database/sql"
	"encoding/gob"
	"errors"
	"fmt"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
)

// maxRao bounds a balance or a stake, so that SQLite's integers hold it and two add safely.
const maxRao = 4_000_000_000 * chain.TAO

// A state is the file as of one block.
type state struct {
	tx    *sql.Tx
	block uint64
}

// stored gives a subnet's last stored state, still encoded.
func (s state) stored(netuid uint16) (blob []byte, err error) {
	err = s.tx.QueryRow(`SELECT state FROM subnets WHERE netuid = ? AND block <= ? ORDER BY block DESC LIMIT 1`, netuid, s.block).Scan(&blob)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("subnet %d: %w", netuid, chain.ErrNoSubnet)
	}
	return blob, err
}

// subnet gives the last stored state, with the epochs since then run.
func (s state) subnet(netuid uint16) (*subnet, error) {
	blob, err := s.stored(netuid)
	if err != nil {
		return nil, err
	}
	sub := &subnet{Stake: map[account.ID]chain.Rao{}}
	if err := gob.NewDecoder(bytes.NewReader(blob)).Decode(sub); err != nil {
		return nil, fmt.Errorf("subnet %d: %w", netuid, err)
	}
	sub.advance(s.block)
	return sub, nil
}

func (s state) putSubnet(netuid uint16, sub *subnet) error {
	var blob bytes.Buffer
	if err := gob.NewEncoder(&blob).Encode(sub); err != nil {
		return err
	}
	_, err := s.tx.Exec(`REPLACE INTO subnets VALUES (?, ?, ?)`, netuid, s.block, blob.Bytes())
	return err
}

func (s state) balance(id account.ID) (balance chain.Rao, err error) {
	err = s.tx.QueryRow(`SELECT balance FROM accounts WHERE id = ? AND block <= ? ORDER BY block DESC LIMIT 1`, id[:], s.block).Scan(&balance)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, nil
	}
	return balance, err
}

func (s state) putBalance(id account.ID, balance chain.Rao) error {
	_, err := s.tx.Exec(`REPLACE INTO accounts VALUES (?, ?, ?)`, id[:], s.block, balance)
	return err
}

func (s state) credit(id account.ID, amount chain.Rao) error {
	balance, err := s.balance(id)
	if err != nil {
		return err
	}
	if amount > maxRao-balance {
		return &chain.Refusal{Name: "Overflow", Detail: "an account holds at most " + maxRao.String() + " TAO"}
	}
	return s.putBalance(id, balance+amount)
}

// spend pays for a registration or a stake.
func (s state) spend(id account.ID, amount chain.Rao) error {
	balance, err := s.balance(id)
	if err != nil {
		return err
	}
	if amount > balance {
		return refuse("NotEnoughBalanceToStake")
	}
	return s.putBalance(id, balance-amount)
}

// associate ties a hotkey to the first coldkey that uses it, on every subnet.
func (s state) associate(hotkey, coldkey account.ID) error {
	var same bool
	err := s.tx.QueryRow(`INSERT INTO hotkeys VALUES (?1, ?2) ON CONFLICT DO UPDATE SET coldkey = coldkey RETURNING coldkey = ?2`, hotkey[:], coldkey[:]).Scan(&same)
	if err == nil && !same {
		return refuse("NonAssociatedColdKey")
	}
	return err
}

func refuse(name string) error { return &chain.Refusal{Name: name} }
