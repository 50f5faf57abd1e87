package remote

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Policy says where a client may go, and for how long. The zero one allows
// only the public internet.
type Policy struct {
	// AllowPrivate adds loopback and private networks, but no link-local address:
	// that is where a cloud keeps a machine's credentials.
	AllowPrivate bool
	// Allow adds these ranges, whatever they are.
	Allow []netip.Prefix
	// Timeout bounds a whole call, with its redirects and body. Zero is a minute.
	Timeout time.Duration
}

func prefixes(list string) func() []netip.Prefix {
	return sync.OnceValue(func() (all []netip.Prefix) {
		for text := range strings.FieldsSeq(list) {
			all = append(all, netip.MustParsePrefix(text))
		}
		return all
	})
}

var (
	private = prefixes("10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 172.16.0.0/12 192.168.0.0/16 ::1/128 fc00::/7")
	// special holds IANA's other special-purpose ranges, and the addresses at which
	// clouds serve a machine's secrets outside the link-local range.
	special = prefixes(`0.0.0.0/8 169.254.0.0/16 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.18.0.0/15 198.51.100.0/24
		203.0.113.0/24 224.0.0.0/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20
		100.100.100.200/32 168.63.129.16/32 fd00:ec2::/32 fd20:ce::/32`)
	// Public IPv6 lies within global, so NAT64 and the like need no listing.
	global = prefixes("0.0.0.0/0 2000::/3")
)

// Check says why the policy forbids an IP address.
func (p Policy) Check(ip netip.Addr) error {
	ip = ip.WithZone("").Unmap() // no prefix contains an address with a zone
	in := func(ranges []netip.Prefix) bool {
		return slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return r.Contains(ip) })
	}
	switch {
	case in(p.Allow), p.AllowPrivate && in(private()) && !in(special()):
		return nil
	case in(private()), in(special()), !in(global()):
		return fmt.Errorf("%s is not a public address; serve from one that is", ip)
	}
	return nil
}

// CheckURL refuses what is not a plain web address. It looks nothing up.
func CheckURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		return fmt.Errorf("%.80q is not a web address; give http://HOST or https://HOST, with no password", address)
	}
	return nil
}
