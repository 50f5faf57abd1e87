package alone

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"skillforest/internal/arena/score"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/reward"
)

const keptAnswers = 1000

// weights gives whole millionths of the share, as Cortex's older algorithms take no
// fractions. The reason says why there are none, or why they are not moving, and is
// fit for the public.
//
// What nobody has earned is listed under the zero account, which nobody can register.
// BASE divides by the sum of all that is listed, so that part is lost to the miners.
func (h *Host) weights(ctx context.Context) (weights map[string]int64, reason string, err error) {
	standing, err := h.driver.Standing(ctx)
	if err != nil {
		return nil, "", err
	}
	weights, unearned := map[string]int64{}, score.One
	for hotkey, weight := range standing.ByHotkey() {
		weights[hotkey], unearned = int64(weight), unearned-weight
	}
	if len(weights) > 0 && unearned > 0 {
		weights[account.ID{}.String()] = int64(unearned)
	}
	var entered bool
	if err := h.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM entries)`).Scan(&entered); err != nil {
		return nil, "", err
	}
	var reasons []string
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.driver.ReadsNotices() && h.Owner == account.ID{}:
		reasons = append(reasons, "No owner is set, so no notice is taken; set CHALLENGE_OWNER_HOTKEY.")
	case errors.Is(h.trouble, challenge.ErrNoWorkspaces):
		reasons = append(reasons, "The challenge needs the namespaces sandbox, so nothing is measured; allow namespaces, as docs/sandbox.md says.")
	case !h.checked && !h.driver.ReadsNotices() && h.lacksModel():
		reasons = append(reasons, "No model is set, so nothing is measured; set OPENAI_BASE_URL and OPENAI_MODEL.")
	case h.trouble != nil:
		reasons = append(reasons, "Nothing can be measured now; the log says why.")
	}
	switch {
	case len(weights) > 0:
	case !entered:
		reasons = append(reasons, "There are no entries.")
	case standing.Number == 0:
		reasons = append(reasons, "No round has been played yet.")
	case standing.Rule == reward.Booked:
		reasons = append(reasons, "No entry has earned anything; /v1/submissions says why.")
	default:
		reasons = append(reasons, "No entry has proved a lead over the baseline.")
	}
	return weights, strings.Join(reasons, " "), nil
}

func (h *Host) answer(ctx context.Context, epoch uint64) ([]byte, error) {
	weights, reason, err := h.weights(ctx)
	if err != nil {
		return nil, err
	}
	now := h.Now().UTC().Format(time.RFC3339)
	metadata := map[string]string{"computed_at": now, "signer": h.Signer().String(), "reason": reason}
	h.mu.Lock()
	if h.trouble != nil {
		metadata["error"] = h.trouble.Error()
	}
	h.mu.Unlock()
	return json.Marshal(map[string]any{
		"challenge_slug": h.Slug, "epoch": epoch, "weights": weights, "full_share_mass": int64(score.One), "metadata": metadata, "computed_at": now,
	})
}

// serveWeights repeats the first answer that an epoch got. BASE names none, and gets the time.
func (h *Host) serveWeights(w http.ResponseWriter, r *http.Request) (err error) {
	ctx, query, epoch := r.Context(), r.URL.Query(), uint64(h.Now().Unix())
	if query.Has("epoch") {
		if epoch, err = strconv.ParseUint(query.Get("epoch"), 10, 64); err != nil {
			return gateway.Errorf(http.StatusBadRequest, "epoch is %.40q; give a whole number", query.Get("epoch"))
		}
	}
	data, err := h.answer(ctx, epoch)
	if err == nil && query.Has("epoch") {
		name := strconv.FormatUint(epoch, 10)
		err = h.db.Write(ctx, func(tx *sql.Tx) error {
			if _, err := tx.ExecContext(ctx, `INSERT OR IGNORE INTO answers (epoch, answer) VALUES (?, ?)`, name, data); err != nil {
				return err
			}
			if _, err := tx.ExecContext(ctx, `DELETE FROM answers WHERE id <= (SELECT max(id) FROM answers) - ?`, keptAnswers); err != nil {
				return err
			}
			return tx.QueryRowContext(ctx, `SELECT answer FROM answers WHERE epoch = ?`, name).Scan(&data)
		})
	}
	if err == nil {
		gateway.Send(w, http.StatusOK, "application/json", data)
	}
	return err
}
