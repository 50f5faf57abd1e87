package timelock

import (
	"encoding/binary"

	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/scale"
)

// Payload is what a commit of weights seals. It names the hotkey, so that no
// other can commit the same ciphertext; nil gives the form of older runtimes.
func Payload(hotkey *account.ID, uids, values []uint16, versionKey uint64) []byte {
	var out []byte
	if hotkey != nil {
		out = scale.AppendBytes(out, hotkey[:])
	}
	for _, list := range [][]uint16{uids, values} {
		out = scale.AppendCompact(out, uint64(len(list)))
		for _, v := range list {
			out = binary.LittleEndian.AppendUint16(out, v)
		}
	}
	return binary.LittleEndian.AppendUint64(out, versionKey)
}
