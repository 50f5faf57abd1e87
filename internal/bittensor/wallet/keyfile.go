package wallet

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/textfile"
)

// A keyfile is btcli's JSON. A public file has none of the last three fields.
type keyfile struct {
	AccountID    string      `json:"accountId"`
	PublicKey    string      `json:"publicKey"`
	Address      string      `json:"ss58Address"`
	CryptoType   json.Number `json:"cryptoType"`
	SecretPhrase string      `json:"secretPhrase,omitempty"`
	SecretSeed   string      `json:"secretSeed,omitempty"`
	PrivateKey   string      `json:"privateKey,omitempty"`
}

func toHex(raw []byte) string {
	if raw == nil {
		return ""
	}
	return "0x" + hex.EncodeToString(raw)
}

// files gives the contents of k's two files.
func (k *Key) files() (secret, public []byte) {
	f := keyfile{AccountID: toHex(k.id[:]), PublicKey: toHex(k.id[:]), Address: k.id.String(), CryptoType: "1"}
	if k.scheme == account.Ed25519 {
		f.CryptoType = "0"
	}
	public, _ = json.Marshal(f)
	s := k.secrets()
	f.SecretPhrase, f.SecretSeed, f.PrivateKey = s.mnemonic, toHex(s.seed), toHex(s.private)
	secret, _ = json.Marshal(f)
	return secret, public
}

// contents is what a plain file says. key is nil if the file is public.
type contents struct {
	id     account.ID
	scheme account.Scheme
	key    *Key
}

var errNotKeyfile = errors.New("it is not a key file of btcli; restore it from a backup, or with wallet import")

func parseKeyfile(data []byte) (contents, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return contents{}, errNotKeyfile
	}
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "$ANSIBLE_VAULT") || strings.HasPrefix(text, "gAAAAA") {
		return contents{}, errors.New("it has the encryption of an old btcli; move it away, and restore the key from its mnemonic with wallet import")
	}
	if id, err := account.Parse(text); err == nil {
		return contents{id: id, scheme: account.Sr25519}, nil
	}
	var f keyfile
	if json.Unmarshal([]byte(text), &f) != nil {
		return contents{}, errNotKeyfile
	}
	var c contents
	switch f.CryptoType {
	case "", "1":
		c.scheme = account.Sr25519
	case "0":
		c.scheme = account.Ed25519
	default:
		return contents{}, errors.New("its cryptoType is neither 1 (sr25519) nor 0 (ed25519); use a key of one of those")
	}
	stated, err := f.statedID()
	if err != nil {
		return contents{}, err
	}
	if c.key, err = f.key(c.scheme, stated); err != nil {
		return contents{}, fmt.Errorf("it is damaged, so restore it from a backup: %w", err)
	}
	switch {
	case c.key != nil:
		c.id = c.key.id
	case stated != nil:
		c.id = *stated
	default:
		return contents{}, errNotKeyfile
	}
	return c, nil
}

// statedID gives the ID that the public fields agree on, or nil if there are none.
func (f keyfile) statedID() (*account.ID, error) {
	errDamaged := errors.New("its ss58Address or publicKey is damaged; restore it from a backup, or with wallet import")
	var stated *account.ID
	if f.Address != "" {
		id, err := account.Parse(strings.TrimSpace(f.Address))
		if err != nil {
			return nil, errDamaged
		}
		stated = &id
	}
	if f.PublicKey != "" {
		raw, _ := fromHex(f.PublicKey)
		if len(raw) != len(account.ID{}) || stated != nil && *stated != account.ID(raw) {
			return nil, errDamaged
		}
		stated = (*account.ID)(raw)
	}
	return stated, nil
}

// key derives the stated ID's key from the first secret that gives it. It is nil if there is no secret.
func (f keyfile) key(scheme account.Scheme, stated *account.ID) (key *Key, err error) {
	seed, _ := fromHex(f.SecretSeed)
	private, _ := fromHex(f.PrivateKey)
	for _, form := range []struct {
		text   string
		derive func(account.Scheme) (*Key, error)
	}{
		{f.SecretPhrase, func(s account.Scheme) (*Key, error) { return fromMnemonic(f.SecretPhrase, s) }},
		{f.SecretSeed, secrets{seed: seed}.key},
		{f.PrivateKey, secrets{private: append([]byte{}, private...)}.key},
	} {
		if form.text == "" {
			continue
		}
		if key, err = form.derive(scheme); err != nil {
			continue
		}
		if stated == nil || key.id == *stated {
			return key, nil
		}
		err = errors.New("its secret is not that of its address")
	}
	return nil, err
}
