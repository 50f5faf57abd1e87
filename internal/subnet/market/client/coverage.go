package client

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"net/http"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/market/ledger"
)

// settledBlocks are left for the market to have read.
const settledBlocks = 10

// Revenue is the operator's word on the blocks from first to last. A last of 0 has no end.
func (c *Client) Revenue(ctx context.Context, first, last uint64) (ledger.Revenue, error) {
	return call[ledger.Revenue](ctx, c, nil, http.MethodGet, fmt.Sprintf("/revenue?first_block=%d&last_block=%d", first, last), nil)
}

// Draft sets the ledger's revenue of the last so many blocks against miners' emission,
// of which alpha comes in each block, at a price for a whole one.
func (c *Client) Draft(ctx context.Context, blocks uint64, alpha, price chain.Rao) (s commitment.Coverage, _ error) {
	s.LastBlock = max(c.View.Board.Block.Number, settledBlocks+1) - settledBlocks
	blocks = min(blocks, s.LastBlock)
	s.FirstBlock = s.LastBlock + 1 - blocks
	worth := big.NewInt(1)
	for _, factor := range []uint64{blocks, uint64(alpha), uint64(price)} {
		worth.Mul(worth, new(big.Int).SetUint64(factor))
	}
	if worth.Quo(worth, big.NewInt(int64(chain.TAO))); !worth.IsInt64() || worth.Sign() == 0 {
		return s, errors.New("miners' emission would be worth nothing, or more than there is; check the price and the alpha in a block")
	}
	r, err := c.Revenue(ctx, s.FirstBlock, s.LastBlock)
	if err == nil && !r.Complete {
		err = Unfinished{fmt.Errorf("the market has not read block %d yet", s.LastBlock)}
	}
	s.Revenue, s.Emission = r.Miners, chain.Rao(worth.Uint64())
	return s, err
}

// Announce commits a draft with the owner's hotkey, to count for about so many blocks.
func (c *Client) Announce(ctx context.Context, owner account.Signer, s commitment.Coverage, blocks uint64) (commitment.Coverage, error) {
	if want := c.View.Board.OwnerHotkey; owner.ID() != want {
		return s, fmt.Errorf("only the owner's hotkey, %s, can state revenue; choose it with --wallet-name and --wallet-hotkey", want)
	}
	now, err := c.miner.Look(ctx) // the epoch may have moved while the owner thought
	if err != nil {
		return s, err
	}
	_, err = commitment.Update(ctx, c.miner.Chain, owner, c.miner.Netuid, func(own *commitment.Commitment) {
		s = own.SetCoverage(s, now.Board.Epoch, max(1, blocks/max(1, now.Board.Params.Tempo)))
	})
	if err != nil && !chain.NoEffect(err) {
		err = Unfinished{err}
	}
	return s, err
}
