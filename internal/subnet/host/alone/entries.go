package alone

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"skillforest/internal/arena/world"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/chain"
	"skillforest/internal/subnet/commitment"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/host"
	"skillforest/internal/subnet/round"
	"skillforest/internal/textfile"
)

const (
	maxRefusalRunes   = 500
	maxMetagraphBytes = 8 << 20
	masterTimeout     = 30 * time.Second
)

// arrive makes a package its hotkey's entry. The same package again keeps its place.
// A hotkey whose UID another has taken is no longer registered, which is all that
// BASE's master tells of that.
func (h *Host) arrive(ctx context.Context, hotkey account.ID, uid *uint16, data []byte) (*round.Status, error) {
	p, err := h.Challenge.Admit(data)
	if err != nil {
		return nil, gateway.Errorf(http.StatusBadRequest, "%s", textfile.OneLine(err.Error(), maxRefusalRunes))
	}
	e := round.Committed{Hotkey: hotkey, ID: commitment.EntryID(h.Netuid, h.Slug, hotkey, p.Digest)}
	// Keeping a package can drop the hotkey's older ones, so its entry must follow even if the caller has gone.
	ctx = context.WithoutCancel(ctx)
	h.arriving.Lock()
	defer h.arriving.Unlock()
	status, err := host.Receive(ctx, h.driver, e, data)
	if err != nil {
		return nil, err
	}
	return status, h.db.Write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM entries WHERE uid = ? AND hotkey != ?`, uid, hotkey.String()); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `UPDATE host SET arrivals = max(arrivals + 1, ?)`, h.clock()); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO entries VALUES (?, ?, (SELECT arrivals FROM host), ?)
			ON CONFLICT DO UPDATE SET arrival = iif(id = excluded.id, arrival, excluded.arrival), id = excluded.id, uid = excluded.uid`,
			hotkey.String(), e.ID.String(), uid)
		return err
	})
}

// entries lists each hotkey's, in order of arrival.
func (h *Host) entries(ctx context.Context) ([]round.Committed, error) {
	rows, err := h.db.QueryContext(ctx, `SELECT hotkey, id, arrival FROM entries ORDER BY arrival`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	entries := []round.Committed{}
	for rows.Next() {
		var e round.Committed
		var hotkey, id []byte
		if err := rows.Scan(&hotkey, &id, &e.Block); err != nil {
			return nil, err
		}
		if err := errors.Join(e.Hotkey.UnmarshalText(hotkey), e.ID.UnmarshalText(id)); err != nil {
			return nil, fmt.Errorf("%s is damaged (%w); restore a backup", File, err)
		}
		entries = append(entries, e)
	}
	return entries, rows.Err()
}

// ReadMetagraph asks the master who is registered, and drops the entries of the rest.
// After an error nobody is dropped, and the last answer stands.
func (h *Host) ReadMetagraph(ctx context.Context) error {
	var before uint64 // one that arrives meanwhile may be newer than the answer
	if err := h.db.QueryRowContext(ctx, `SELECT arrivals FROM host`).Scan(&before); err != nil {
		return err
	}
	subnet, err := h.askMaster(ctx)
	if err != nil {
		return fmt.Errorf("%w; check CHALLENGE_MASTER_URL", err)
	}
	h.door.Update(subnet, nil, 0)
	var hotkeys []account.ID
	for _, n := range subnet.Neurons {
		hotkeys = append(hotkeys, n.Hotkey)
	}
	_, err = h.db.ExecContext(ctx, `DELETE FROM entries WHERE arrival <= ? AND hotkey NOT IN (SELECT value FROM json_each(?))`, before, string(world.JSON(hotkeys)))
	return err
}

func (h *Host) askMaster(ctx context.Context) (subnet chain.Subnet, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, h.MasterURL+"/v1/metagraph/latest", nil)
	if err != nil {
		return subnet, err
	}
	answer, err := (&http.Client{Timeout: masterTimeout}).Do(req)
	if err != nil {
		return subnet, err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return subnet, fmt.Errorf("the master answered with status %d", answer.StatusCode)
	}
	var metagraph struct {
		Netuid  uint16
		Hotkeys map[account.ID]uint16
	}
	if err := json.NewDecoder(io.LimitReader(answer.Body, maxMetagraphBytes)).Decode(&metagraph); err != nil {
		return subnet, fmt.Errorf("the master's answer is not a metagraph: %w", err)
	}
	if len(metagraph.Hotkeys) == 0 {
		return subnet, errors.New("the master lists no hotkey")
	}
	subnet.Netuid = metagraph.Netuid
	for hotkey, uid := range metagraph.Hotkeys {
		if subnet.Neurons = append(subnet.Neurons, chain.Neuron{UID: uid, Hotkey: hotkey}); uid == 0 {
			subnet.OwnerHotkey = hotkey // as every master has it
		}
	}
	return subnet, nil
}
