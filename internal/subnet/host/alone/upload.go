package alone

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/gateway"
)

const (
	uploadsInFlight = 8
	uploadWait      = 10 * time.Second
	// maxEnvelopeBytes is the largest package in base64, and its proof.
	maxEnvelopeBytes = challenge.MaxPackageBytes/3*4 + 4<<10
)

// inTurn bounds a route's requests in flight, each of which may hold a package.
func inTurn(serve route) route {
	turns := make(chan struct{}, uploadsInFlight)
	return func(w http.ResponseWriter, r *http.Request) error {
		select {
		case turns <- struct{}{}:
			defer func() { <-turns }()
			return serve(w, r)
		case <-time.After(uploadWait):
			return &gateway.Error{Status: http.StatusServiceUnavailable, Detail: "too many uploads are in flight; try again shortly", RetryAfter: uploadWait}
		}
	}
}

// serveBridge takes an upload whose signature and registration the master has checked.
func (h *Host) serveBridge(w http.ResponseWriter, r *http.Request) error {
	hotkey, err := account.Parse(masterHeader(r, "Verified-Hotkey"))
	if err != nil || hotkey == (account.ID{}) {
		return gateway.Errorf(http.StatusBadRequest, "no hotkey is named; send its SS58 address in X-Base-Verified-Hotkey")
	}
	var uid *uint16
	if n, err := strconv.ParseUint(masterHeader(r, "Verified-Uid"), 10, 16); err == nil {
		uid = new(uint16(n))
	}
	data, err := gateway.ReadBody(w, r, challenge.MaxPackageBytes)
	if err != nil {
		return err
	}
	if sum, signed := sha256.Sum256(data), masterHeader(r, "Request-Hash"); signed != "" && signed != hex.EncodeToString(sum[:]) {
		return gateway.Errorf(http.StatusBadRequest, "the body is not the one that was signed; send it again")
	}
	status, err := h.arrive(r.Context(), hotkey, uid, data)
	if err != nil {
		return err
	}
	return gateway.Reply(w, http.StatusCreated, status)
}

// serveEnvelope takes a signed upload with its four headers in the body, for Cortex,
// whose proxy drops them. It unpacks them for the gateway's own checks.
func (h *Host) serveEnvelope(w http.ResponseWriter, r *http.Request) error {
	if h.MasterURL == "" {
		return gateway.Errorf(http.StatusForbidden, "this challenge cannot tell who is registered; upload through the master, to %s", gateway.UploadPath(h.Slug))
	}
	data, err := gateway.ReadBody(w, r, maxEnvelopeBytes)
	if err != nil {
		return err
	}
	var envelope struct {
		Hotkey, Signature, Nonce string
		Timestamp                json.Number
		Package                  []byte `json:"package_base64"`
	}
	if json.Unmarshal(data, &envelope) != nil {
		return gateway.Errorf(http.StatusBadRequest, "the body is not an upload; send JSON with hotkey, signature, nonce, timestamp and package_base64")
	}
	upload, err := http.NewRequestWithContext(r.Context(), http.MethodPost, gateway.UploadPath(h.Slug), bytes.NewReader(envelope.Package))
	if err != nil {
		return err
	}
	gateway.Proof{Hotkey: envelope.Hotkey, Signature: envelope.Signature, Nonce: envelope.Nonce, Timestamp: envelope.Timestamp.String()}.Set(upload.Header)
	h.door.ServeHTTP(w, upload)
	return nil
}
