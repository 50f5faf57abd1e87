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

// subnet gives the last stored state, with the epochs since then run.
func (s state) subnet(netuid uint16) (*subnet, error) {
	var blob []byte
	err := s.tx.QueryRow(`SELECT state FROM subnets WHERE netuid = ? AND block <= ? ORDER BY block DESC LIMIT 1`, netuid, s.block).Scan(&blob)
	if errors.Is(err, sql.ErrNoRows) {
		err = chain.ErrNoSubnet
	}
	sub := &subnet{Stake: map[account.ID]chain.Rao{}}
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(blob)).Decode(sub)
	}
	if err != nil {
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

type funds struct {
	balance chain.Rao
	nonce   uint64
}

func (s state) account(id account.ID) (f funds, err error) {
	err = s.tx.QueryRow(`SELECT balance, nonce FROM accounts WHERE id = ? AND block <= ? ORDER BY block DESC LIMIT 1`, id[:], s.block).Scan(&f.balance, &f.nonce)
	if errors.Is(err, sql.ErrNoRows) {
		return funds{}, nil
	}
	return f, err
}

// changeAccount stores what change makes of an account, unless it fails.
func (s state) changeAccount(id account.ID, change func(*funds) error) error {
	f, err := s.account(id)
	if err != nil {
		return err
	}
	if err := change(&f); err != nil {
		return err
	}
	_, err = s.tx.Exec(`REPLACE INTO accounts VALUES (?, ?, ?, ?)`, id[:], s.block, f.balance, f.nonce)
	return err
}

func (s state) credit(id account.ID, amount chain.Rao) error {
	return s.changeAccount(id, func(f *funds) error {
		if amount > maxRao-f.balance {
			return &chain.Refusal{Name: "Overflow", Detail: "an account holds at most " + maxRao.String() + " TAO"}
		}
		f.balance += amount
		return nil
	})
}

// spend pays for a registration or a stake.
func (s state) spend(id account.ID, amount chain.Rao) error {
	return s.changeAccount(id, func(f *funds) error {
		if amount > f.balance {
			return refuse("NotEnoughBalanceToStake")
		}
		f.balance -= amount
		return nil
	})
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
