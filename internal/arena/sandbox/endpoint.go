package sandbox

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"sync"
)

// greet serves an endpoint by writing text to each caller, and hanging up.
func greet(text string) func(net.Listener, string) (stop func()) {
	return func(l net.Listener, _ string) func() {
		var serving sync.WaitGroup
		serving.Go(func() {
			for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
				_, _ = io.WriteString(conn, text)
				conn.Close()
			}
		})
		return func() {
			l.Close()
			serving.Wait()
		}
	}
}

// serveOnHost serves the endpoint on the machine's own loopback. Any local
// process can dial that, so the URL holds a secret.
func (st *stage) serveOnHost() (addr *net.TCPAddr, url string, err error) {
	l, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, "", fmt.Errorf("open the endpoint: %w", err)
	}
	secret := "/" + rand.Text()
	st.onClose(st.spec.Serve(l, secret))
	return l.Addr().(*net.TCPAddr), "http://" + l.Addr().String() + secret, nil
}
