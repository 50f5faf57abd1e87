package run

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"sync"

	"golang.org/x/mod/sumdb/tlog"

	"skillforest/internal/arena/trace"
	"skillforest/internal/fastjson"
)

const maxLineBytes = 64 << 20

// A line of traces.jsonl holds a trace's fields, its own number, and a leaf
// hash of all that. Number and hash let damage be traced to an episode; only the
// seal's signature stands against a forger.
type line struct {
	*trace.Trace
	Line int `json:"line"`
}

// A Problem is something wrong with a run, or with one of its episodes.
type Problem struct {
	Episode string `json:"episode,omitempty"`
	What    string `json:"problem"`
}

func (p Problem) String() string {
	if p.Episode == "" {
		return p.What
	}
	return "episode " + p.Episode + ": " + p.What
}

// A log is traces.jsonl with an index of its lines.
type log struct {
	file *os.File

	mu       sync.Mutex
	attempts attempts
	lines    int
	stamp    int   // the highest line number that a line has claimed
	size     int64 // up to the end of the last whole line
	torn     bool
	damage   []Problem
	last     string // the episode on the last line read
}

func readLog(f *os.File) (*log, error) {
	l := &log{file: f}
	scanner := bufio.NewScanner(f)
	scanner.Buffer(make([]byte, 64<<10), maxLineBytes)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.IndexByte(data, '\n'); i >= 0 {
			return i + 1, data[:i+1], nil
		}
		if atEOF && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	for scanner.Scan() {
		text := scanner.Bytes()
		if !bytes.HasSuffix(text, []byte("\n")) && !json.Valid(text) {
			l.torn = true // a write that was killed
			break
		}
		if l.lines++; len(bytes.TrimSpace(text)) > 0 {
			l.index(text)
		}
		l.size += int64(len(text))
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("line %d is longer than %d MiB", l.lines+1, maxLineBytes>>20)
	}
	return l, scanner.Err()
}

var episodeField = regexp.MustCompile(`"episode":\s*"([\w.-]{1,200})"`)

// A head is what the index needs of a line.
type head struct {
	Episode string       `json:"episode"`
	Attempt int          `json:"attempt"`
	Ending  trace.Ending `json:"ending"`
	Line    int          `json:"line"`
	Leaf    string       `json:"leaf"`
}

func (l *log) index(text []byte) {
	var head head
	err := fastjson.Unmarshal(text, &head)
	var canonical []byte
	if err == nil {
		canonical, err = fastjson.Canonical(text)
	}
	if err != nil {
		p := Problem{What: fmt.Sprintf("line %d of %s cannot be read: %v", l.lines, TracesFile, err)}
		if m := episodeField.FindSubmatch(text); m != nil {
			p.Episode = string(m[1])
		}
		l.damage = append(l.damage, p)
		return
	}
	// No other part of a line can hold the line's own hash, so this cuts the field.
	leaf := tlog.RecordHash(bytes.Replace(canonical, fmt.Appendf(nil, `"leaf":%q,`, head.Leaf), nil, 1))
	if fmt.Sprintf("%x", leaf[:]) != head.Leaf {
		l.damage = append(l.damage, Problem{head.Episode, fmt.Sprintf("line %d was changed after it was written: it no longer matches its leaf hash", l.lines)})
	}
	if head.Line <= l.stamp {
		l.damage = append(l.damage, Problem{head.Episode, fmt.Sprintf("it was written as line %d, but stands after episode %s, written as line %d", head.Line, l.last, l.stamp)})
	}
	l.stamp, l.last = head.Line, head.Episode
	l.attempts.add(head.Episode, Attempt{l.lines, head.Attempt, head.Ending == trace.Void, int32(len(text)), l.size, leaf})
}

// dropTornLine readies the file for appending.
func (l *log) dropTornLine() error {
	if l.torn {
		l.torn = false
		return l.file.Truncate(l.size)
	}
	end := []byte{'\n'}
	if l.size > 0 {
		if _, err := l.file.ReadAt(end, l.size-1); err != nil {
			return err
		}
	}
	if end[0] == '\n' {
		return nil
	}
	l.size++
	_, err := l.file.WriteAt([]byte("\n"), l.size-1)
	return err
}

func (l *log) append(t *trace.Trace) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := fastjson.Marshal(line{t, l.stamp + 1})
	canonical, err := fastjson.Canonical(text)
	if err != nil {
		return fmt.Errorf("episode %s: %w", t.Episode, err)
	}
	if len(text) > maxLineBytes-1<<10 {
		return fmt.Errorf("episode %s: its trace is over %d MiB, and could not be read back", t.Episode, maxLineBytes>>20)
	}
	leaf := tlog.RecordHash(canonical)
	text = fmt.Appendf(text[:len(text)-1], `,"leaf":"%x"}`+"\n", leaf[:])
	if _, err := l.file.WriteAt(text, l.size); err != nil {
		// A shorter line written here later would leave this one's tail behind it.
		return errors.Join(err, l.file.Truncate(l.size))
	}
	l.lines++
	l.stamp++
	l.attempts.add(t.Episode, Attempt{l.lines, t.Attempt, t.Ending == trace.Void, int32(len(text)), l.size, leaf})
	l.size += int64(len(text))
	return nil
}

// Damage lists the lines that are not as they were written.
func (r *Run) Damage() []Problem { return r.log.damage }

// Torn reports whether the file ends in part of a line.
func (r *Run) Torn() bool { return r.log.torn }

// Raw reads an attempt's line as it is stored.
func (r *Run) Raw(a Attempt) ([]byte, error) {
	text := make([]byte, a.size)
	if _, err := r.log.file.ReadAt(text, a.offset); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return text, nil
}

// Trace reads an attempt. Its large bodies stay in blobs: see Expand.
func (r *Run) Trace(a Attempt) (*trace.Trace, error) {
	text, err := r.Raw(a)
	if err != nil {
		return nil, err
	}
	var t trace.Trace
	if err := fastjson.Unmarshal(text, &t); err != nil {
		return nil, fmt.Errorf("line %d of %s is not a trace: %w", a.Line, TracesFile, err)
	}
	if t.Format != trace.Format {
		return nil, fmt.Errorf("line %d of %s has format %d, and this skillforest reads %d; upgrade it", a.Line, TracesFile, t.Format, trace.Format)
	}
	return &t, nil
}
