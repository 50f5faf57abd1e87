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

	"skillforest/internal/abreast"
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
	var pending []parsed
	for scanner.Scan() {
		text := scanner.Bytes()
		if !bytes.HasSuffix(text, []byte("\n")) && !json.Valid(text) {
			l.torn = true // a write that was killed
			break
		}
		if l.lines++; len(bytes.TrimSpace(text)) > 0 {
			pending = append(pending, l.latest(bytes.Clone(text)))
		}
		if l.size += int64(len(text)); len(pending) > 0 && l.size-pending[0].offset >= bytesTogether {
			l.index(pending)
			pending = nil
		}
	}
	l.index(pending)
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

// A parsed line is one on its way into the index.
type parsed struct {
	Attempt
	text []byte
	head head
	err  error
}

// latest places the line that was counted last, and is not in the log's size yet.
func (l *log) latest(text []byte) parsed {
	return parsed{text: text, Attempt: Attempt{Line: l.lines, size: int32(len(text)), offset: l.size}}
}

func (p *parsed) parse() {
	var canonical []byte
	if p.err = fastjson.Unmarshal(p.text, &p.head); p.err == nil {
		canonical, p.err = fastjson.Canonical(p.text)
	}
	p.Number, p.Void = p.head.Attempt, p.head.Ending == trace.Void
	// No other part of a line can hold the line's own hash, so this cuts the field.
	p.leaf = tlog.RecordHash(bytes.Replace(canonical, fmt.Appendf(nil, `"leaf":%q,`, p.head.Leaf), nil, 1))
}

func (l *log) index(lines []parsed) {
	abreast.Do(len(lines), func(i int) { lines[i].parse() })
	for _, p := range lines {
		if p.err != nil {
			problem := Problem{What: fmt.Sprintf("line %d of %s cannot be read: %v", p.Line, TracesFile, p.err)}
			if m := episodeField.FindSubmatch(p.text); m != nil {
				problem.Episode = string(m[1])
			}
			l.damage = append(l.damage, problem)
			continue
		}
		head := p.head
		if fmt.Sprintf("%x", p.leaf[:]) != head.Leaf {
			l.damage = append(l.damage, Problem{head.Episode, fmt.Sprintf("line %d was changed after it was written: it no longer matches its leaf hash", p.Line)})
		}
		if head.Line <= l.stamp {
			l.damage = append(l.damage, Problem{head.Episode, fmt.Sprintf("it was written as line %d, but stands after episode %s, written as line %d", head.Line, l.last, l.stamp)})
		}
		l.stamp, l.last = head.Line, head.Episode
		l.attempts.add(head.Episode, p.Attempt)
	}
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
