package sandbox

import (
	"fmt"
	"slices"
)

// output keeps the head and the tail of a stream, and never blocks its writer.
type output struct {
	keepBytes  int64
	floodBytes int64
	flooded    func() // called on each write beyond floodBytes

	head, tail []byte
	total      int64
}

func (o *output) Write(p []byte) (int, error) {
	o.total += int64(len(p))
	if o.total > o.floodBytes {
		o.flooded()
	}
	n := min(int64(len(p)), o.keepBytes/2-int64(len(o.head)))
	o.head = append(o.head, p[:n]...)
	o.tail = append(o.tail, p[n:]...)
	if extra := int64(len(o.head)+len(o.tail)) - o.keepBytes; extra > 0 {
		o.tail = o.tail[extra:]
	}
	return len(p), nil
}

// bytes gives at most keepBytes, with a mark where the middle was cut.
func (o *output) bytes() []byte {
	mark := fmt.Appendf(nil, "\n[cut here: %d bytes in all]\n", o.total)
	if o.total <= o.keepBytes || len(mark) > len(o.head) {
		return slices.Concat(o.head, o.tail)
	}
	return slices.Concat(o.head[:len(o.head)-len(mark)], mark, o.tail)
}
