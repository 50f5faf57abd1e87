package gateway

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"skillforest/internal/bittensor/account"
)

const (
	baseDomain     = "base-upload-v1"
	platformDomain = "platform-upload-v1" // BASE's earlier name
	maxSkewSeconds = 300
	maxNonceBytes  = 256
	// hashHeader is no part of BASE's. It lets the signature be checked before the body comes.
	hashHeader = "X-Body-Sha256"
)

// UploadPath is where a challenge's signed uploads go.
func UploadPath(slug string) string { return "/v1/challenges/" + slug + "/submissions" }

// SignUpload sets the headers of BASE's signed upload on req, a POST to
// UploadPath(slug) that will carry body. They are good once, for five minutes, so
// sign each try anew.
func SignUpload(req *http.Request, signer account.Signer, netuid uint16, slug string, body []byte) error {
	p := Proof{Hotkey: signer.ID().String(), Nonce: rand.Text(), Timestamp: strconv.FormatInt(time.Now().Unix(), 10)}
	hash := bodyHash(body)
	signature, err := signer.Sign(p.message(baseDomain, netuid, slug, hash))
	if err != nil {
		return fmt.Errorf("sign the upload: %w", err)
	}
	p.Signature = "0x" + hex.EncodeToString(signature)
	p.Set(req.Header)
	req.Header.Set(hashHeader, hash)
	return nil
}

// A Proof is the four headers of a signed upload, as they were sent.
type Proof struct{ Hotkey, Signature, Nonce, Timestamp string }

// ProofIn reads the headers.
func ProofIn(h http.Header) Proof {
	return Proof{h.Get("X-Hotkey"), h.Get("X-Signature"), h.Get("X-Nonce"), h.Get("X-Timestamp")}
}

// Set writes the headers.
func (p Proof) Set(h http.Header) {
	h.Set("X-Hotkey", p.Hotkey)
	h.Set("X-Signature", p.Signature)
	h.Set("X-Nonce", p.Nonce)
	h.Set("X-Timestamp", p.Timestamp)
}

func (p Proof) message(domain string, netuid uint16, slug, bodyHash string) []byte {
	return fmt.Appendf(nil, "%s:%d:%s:POST:%s:%s:%s:%s:%s", domain, netuid, slug, UploadPath(slug), p.Hotkey, p.Nonce, p.Timestamp, bodyHash)
}

func bodyHash(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}

// claimant makes the checks that need no body, and gives the hotkey that is named.
func (p Proof) claimant(now time.Time) (account.ID, error) {
	hotkey, badHotkey := account.Parse(p.Hotkey)
	seconds, badTime := strconv.ParseInt(p.Timestamp, 10, 64)
	var problem string
	switch {
	case p.Hotkey == "" || p.Signature == "" || p.Nonce == "" || p.Timestamp == "":
		problem = "the upload is not signed; send X-Hotkey, X-Signature, X-Nonce and X-Timestamp"
	case badHotkey != nil:
		problem = "the hotkey is not an SS58 address; copy it again"
	case len(p.Nonce) > maxNonceBytes:
		problem = fmt.Sprintf("the nonce is over %d bytes; use a shorter one", maxNonceBytes)
	case badTime != nil:
		problem = "the timestamp is not a whole number; give Unix seconds"
	case seconds < now.Unix()-maxSkewSeconds || seconds > now.Unix()+maxSkewSeconds:
		problem = fmt.Sprintf("the timestamp is %d and the time here is %d; set your clock to within %d s", seconds, now.Unix(), maxSkewSeconds)
	default:
		return hotkey, nil
	}
	return hotkey, &Error{Status: http.StatusUnauthorized, Detail: problem}
}

func (p Proof) verify(hotkey account.ID, netuid uint16, slug, bodyHash string) error {
	if signature, err := hex.DecodeString(strings.TrimPrefix(p.Signature, "0x")); err == nil {
		for _, domain := range []string{baseDomain, platformDomain} {
			plain := p.message(domain, netuid, slug, bodyHash)
			// Browser wallets wrap what they sign, and BASE takes that too.
			for _, message := range [][]byte{plain, fmt.Appendf(nil, "<Bytes>%s</Bytes>", plain)} {
				if hotkey.Verify(account.Sr25519, message, signature) || hotkey.Verify(account.Ed25519, message, signature) {
					return nil
				}
			}
		}
	}
	return Errorf(http.StatusUnauthorized, "the signature is wrong; with the hotkey, sign exactly %s", p.message(baseDomain, netuid, slug, bodyHash))
}
