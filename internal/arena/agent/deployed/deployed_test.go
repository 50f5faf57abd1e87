package deployed

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
)

func status(t *testing.T, url string) int {
	response, err := http.Post(url, "text/plain", nil)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	return response.StatusCode
}

func TestAnAddressExpiresWithItsStage(t *testing.T) {
	hub, err := Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer hub.Close()
	entered := make(chan struct{})
	path, expire := hub.open(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/stall" {
			close(entered)
			_, _ = io.ReadAll(r.Body)
		}
	}))
	other, _ := hub.open(http.NotFoundHandler())
	base := "http://" + hub.address.String()
	if live, guessed := status(t, base+path+"/tools/x"), status(t, base+"/guess/tools/x"); live != 200 || guessed != 410 || other == path {
		t.Errorf("a live address gives %d, and a guess %d", live, guessed)
	}

	// A request that never finishes must not keep expire from returning.
	conn, err := net.Dial("tcp", hub.address.String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, "POST %s/stall HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n", path)
	<-entered
	expire()
	if gone, neighbour := status(t, base+path+"/tools/x"), status(t, base+other+"/x"); gone != 410 || neighbour != 404 {
		t.Errorf("an expired address gives %d, and another stage's %d", gone, neighbour)
	}
}

func TestCallback(t *testing.T) {
	for _, c := range []struct{ hub, local, remote, want string }{
		{"127.0.0.1", "127.0.0.1", "127.0.0.1", "http://127.0.0.1:9"},
		{"127.0.0.1", "192.0.2.1", "192.0.2.1", "http://127.0.0.1:9"},
		{"127.0.0.1", "192.0.2.1", "192.0.2.7", ""},
		{"::", "192.0.2.1", "192.0.2.7", "http://192.0.2.1:9"},
		{"::", "2001:db8::1", "2001:db8::7", "http://[2001:db8::1]:9"},
	} {
		got, err := callback(&net.TCPAddr{IP: net.ParseIP(c.hub), Port: 9}, net.ParseIP(c.local), net.ParseIP(c.remote))
		if got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%+v gives %q, %v", c, got, err)
		}
	}
}
