package timelock

import (
	"encoding/binary"

	"skillforest/internal/bittensor/account"
)

// Payload is what a commit of weights seals. It names the hotkey, so that no
// other can commit the same ciphertext; nil gives the form of older runtimes.
func Payload(hotkey *account.ID, uids, values []uint16, versionKey uint64) []byte {
	var out []byte
	if hotkey != nil {
		out = append(appendCount(out, len(hotkey)), hotkey[:]...)
	}
	for _, list := range [][]uint16{uids, values} {
		out = appendCount(out, len(list))
		for _, v := range list {
			out = binary.LittleEndian.AppendUint16(out, v)
		}
	}
	return binary.LittleEndian.AppendUint64(out, versionKey)
}

// appendCount appends a SCALE compact integer below 2^30.
func appendCount(out []byte, n int) []byte {
	switch {
	case n < 1<<6:
		return append(out, byte(n<<2))
	case n < 1<<14:
		return binary.LittleEndian.AppendUint16(out, uint16(n<<2|1))
	}
	return binary.LittleEndian.AppendUint32(out, uint32(n<<2|2))
}
