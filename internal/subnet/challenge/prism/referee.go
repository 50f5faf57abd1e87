package prism

import (
	"encoding/binary"
	"io"
)

const (
	// magic starts what each side sends.
	magic           = "PRSM"
	protocolVersion = 1
)

// A pass is one program's way through a text.
type pass struct {
	bill
	// Answered counts steps, and Invalid the rows among them that were no prediction.
	Answered int `json:"answered"`
	Invalid  int `json:"invalid"`
	// Garbled means that its output did not start with the magic.
	Garbled bool `json:"garbled"`
}

// referee speaks the protocol until the text or the program ends. It sends a step's
// bytes only once it holds every stream's prediction of them, and sends nothing else
// that depends on the key or the seat.
func (p *pass) referee(t *text, window int, to io.Writer, from io.Reader) {
	hello := []byte(magic)
	for _, n := range []int{protocolVersion, t.streams, t.trainSteps, t.steps() - t.trainSteps, window} {
		hello = binary.LittleEndian.AppendUint32(hello, uint32(n))
	}
	_, _ = to.Write(hello) // if it has gone, the next read says so
	reply := make([]byte, t.streams*rowBytes)
	if n, _ := io.ReadFull(from, reply[:len(magic)]); string(reply[:n]) != magic {
		p.Garbled = n > 0
		return
	}
	for ; p.Answered < t.steps(); p.Answered++ {
		if _, err := io.ReadFull(from, reply); err != nil {
			return
		}
		_, _ = to.Write(t.step(p.Answered))
		for stream, came := range t.step(p.Answered) {
			c, valid := charge(reply[stream*rowBytes:], came)
			if p.add(t, p.Answered, stream, c); !valid {
				p.Invalid++
			}
		}
	}
}

// forfeitRest charges for the steps that were not answered.
func (p *pass) forfeitRest(t *text) {
	for step := p.Answered; step < t.steps(); step++ {
		for stream := range t.streams {
			p.add(t, step, stream, forfeit)
		}
	}
}
