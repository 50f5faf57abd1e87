package wallet

import (
	"crypto/hmac"
	"crypto/sha256"
)

// Derive gives a secret for another use, which tells nothing of the key. Whatever
// restores the key restores it too, so it needs no backup of its own.
func (k *Key) Derive(use string) [32]byte {
	mac := hmac.New(sha256.New, k.secrets().private[:seedSize]) // the rest is a nonce, which the address does not fix
	mac.Write([]byte("skillforest-derive-v1\x00" + use))
	return [32]byte(mac.Sum(nil))
}
