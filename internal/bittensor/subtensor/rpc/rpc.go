// Package rpc makes JSON-RPC calls over one WebSocket connection.
package rpc

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/coder/websocket"
)

// A reply has room for a full block: 10 MiB in hexadecimal, in the smallest transactions.
const maxReplyBytes, maxReplyValues = 32 << 20, 1 << 18

// A Conn carries many calls at once. Once it has failed, every call does.
type Conn struct {
	socket  *websocket.Conn
	timeout time.Duration
	failed  chan struct{}
	err     error // set before failed is closed

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan reply
}

type reply struct {
	ID     uint64          `json:"id"`
	Result json.RawMessage `json:"result"`
	Error  *Error          `json:"error"`
}

// An Error is a node's own answer. After any other, the call may or may not have run.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *Error) Error() string {
	return Line(fmt.Sprintf("error %d: %s %s", e.Code, e.Message, e.Data))
}

// Line makes a node's text fit for one line of a log or a terminal.
func Line(text string) string {
	words := strings.FieldsFunc(fmt.Sprintf("%.300s", text), func(c rune) bool { return c == ' ' || !unicode.IsPrint(c) })
	return strings.Join(words, " ")
}

// Dial connects. The timeout is for that, and for each call. No error holds the
// address, whose path may be a provider's key.
func Dial(ctx context.Context, address string, timeout time.Duration) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	socket, _, err := websocket.Dial(ctx, address, &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // the library closes it
	if err != nil {
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err
		}
		return nil, errors.New(Line(err.Error()))
	}
	socket.SetReadLimit(maxReplyBytes)
	c := &Conn{socket: socket, timeout: timeout, failed: make(chan struct{}), waiting: map[uint64]chan reply{}}
	go func() {
		c.err = fmt.Errorf("the connection failed: %s", Line(c.deliver().Error()))
		close(c.failed)
		c.Close()
	}()
	return c, nil
}

func (c *Conn) deliver() error {
	for {
		_, message, err := c.socket.Read(context.Background())
		if err != nil {
			return err
		}
		if bytes.Count(message, []byte(",")) > maxReplyValues {
			return fmt.Errorf("a reply has over %d values", maxReplyValues)
		}
		var r reply
		if err := json.Unmarshal(message, &r); err != nil {
			return err
		}
		c.mu.Lock()
		select {
		case c.waiting[r.ID] <- r:
		default: // nobody waits for it any more
		}
		c.mu.Unlock()
	}
}

func (c *Conn) Close() { _ = c.socket.CloseNow() }

// Call unmarshals the method's answer into result.
func (c *Conn) Call(ctx context.Context, result any, method string, params ...any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	answer := make(chan reply, 1)
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.waiting[id] = answer
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, id)
	}()

	request, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": id, "method": method, "params": append([]any{}, params...)})
	if err != nil {
		return err
	}
	// A write that is cancelled ends the connection, so it does not get the caller's context.
	limit, cancel := context.WithTimeout(context.Background(), c.timeout)
	defer cancel()
	if err := c.socket.Write(limit, websocket.MessageText, request); err != nil {
		return fmt.Errorf("the connection failed: %s", Line(err.Error()))
	}
	select {
	case r := <-answer:
		if r.Error != nil {
			return r.Error
		}
		if err := json.Unmarshal(r.Result, result); err != nil {
			return fmt.Errorf("its answer makes no sense: %s", Line(err.Error()))
		}
		return nil
	case <-c.failed:
		return c.err
	case <-limit.Done():
		return fmt.Errorf("it gave no answer in %s", c.timeout)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Bytes are 0x and hexadecimal in JSON. Only null reads as nil.
type Bytes []byte

func (b Bytes) MarshalText() ([]byte, error) { return hex.AppendEncode([]byte("0x"), b), nil }

func (b *Bytes) UnmarshalText(text []byte) (err error) {
	if len(text) < 2 || string(text[:2]) != "0x" {
		return errors.New("bytes do not start with 0x")
	}
	*b, err = hex.AppendDecode(Bytes{}, text[2:])
	return err
}
