package local

import (
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
)

// As on mainnet.
const (
	existentialDeposit chain.Rao = 500
	// A hotkey may commit so many bytes in an epoch, each call counting at least the second.
	commitmentSpace, minCommitmentCost = 3100, 100
)

func (s state) dispatch(hash chain.Hash, b body) error {
	switch {
	case b.Register != nil:
		return s.register(b.Signer, *b.Register)
	case b.Commit != nil && len(b.Commit.Data) <= chain.MaxCommitmentBytes:
		return s.commit(b.Signer, *b.Commit)
	case b.SetWeights != nil:
		return s.changeSubnet(b.SetWeights.Netuid, func(sub *subnet) error { return sub.submitWeights(b.Signer, *b.SetWeights, s.block) })
	case b.Transfer != nil:
		return s.transfer(hash, b.Signer, *b.Transfer)
	}
	return refuse("Call")
}

// changeSubnet stores what change makes of a subnet, unless it fails.
func (s state) changeSubnet(netuid uint16, change func(*subnet) error) error {
	sub, err := s.subnet(netuid)
	if err != nil {
		return err
	}
	if err := change(sub); err != nil {
		return err
	}
	return s.putSubnet(netuid, sub)
}

func (s state) register(coldkey account.ID, call chain.Register) error {
	return s.changeSubnet(call.Netuid, func(sub *subnet) error {
		price := sub.Settings.RegistrationPrice
		if price > call.MaxPrice {
			return refuse("RegistrationPriceLimitExceeded")
		}
		if sub.uid(call.Hotkey) >= 0 {
			return refuse("HotKeyAlreadyRegisteredInSubNet")
		}
		if err := s.spend(coldkey, price); err != nil {
			return err
		}
		if err := s.associate(call.Hotkey, coldkey); err != nil {
			return err
		}
		return sub.register(call.Hotkey, coldkey, s.block)
	})
}

func (s state) commit(hotkey account.ID, call chain.Commit) error {
	sub, err := s.subnet(call.Netuid)
	if err != nil {
		return err
	}
	if sub.uid(hotkey) < 0 {
		return refuse("AccountNotAllowedCommit")
	}
	var used int
	err = s.tx.QueryRow(`SELECT coalesce(max(used), 0) FROM commitments WHERE netuid = ? AND hotkey = ? AND epoch = ?`, call.Netuid, hotkey[:], sub.Epoch).Scan(&used)
	if err != nil {
		return err
	}
	if used += max(len(call.Data), minCommitmentCost); used > commitmentSpace {
		return refuse("SpaceLimitExceeded")
	}
	_, err = s.tx.Exec(`REPLACE INTO commitments VALUES (?, ?, ?, ?, ?, ?)`, call.Netuid, hotkey[:], s.block, sub.Epoch, used, call.Data)
	return err
}

func (s state) transfer(hash chain.Hash, from account.ID, call chain.Transfer) error {
	payer, err := s.balance(from)
	if err != nil {
		return err
	}
	payee, err := s.balance(call.To)
	switch {
	case err != nil:
		return err
	case call.Amount > payer:
		return refuse("FundsUnavailable")
	case payer-call.Amount < existentialDeposit:
		return refuse("NotExpendable")
	case payee+call.Amount < existentialDeposit:
		return refuse("BelowMinimum")
	}
	if err := s.putBalance(from, payer-call.Amount); err != nil {
		return err
	}
	if err := s.credit(call.To, call.Amount); err != nil {
		return err
	}
	// The real chain has no event for these, so a payment to oneself proves nothing.
	if from == call.To || call.Amount == 0 {
		return nil
	}
	_, err = s.tx.Exec(`INSERT INTO transfers VALUES (?, ?, ?, ?, ?)`, s.block, hash[:], from[:], call.To[:], call.Amount)
	return err
}
