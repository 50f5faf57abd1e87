package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"skillforest/internal/arena/sandbox/early"
)

// systemPaths is what every program may read. It is not the whole of /usr,
// since containers keep applications and their secrets in /usr/src.
var systemPaths = []string{
	"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share",
	"/usr/local/bin", "/usr/local/lib", "/usr/local/lib64", "/usr/local/share",
	"/bin", "/sbin", "/lib", "/lib64",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld-musl-*.path", "/etc/python3*",
	"/etc/mime.types", "/etc/os-release", "/etc/debian_version",
	// HTTP clients load these even for plain HTTP.
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf",
	"/etc/pki/tls/certs", "/etc/pki/tls/openssl.cnf", "/etc/pki/ca-trust/extracted", "/etc/crypto-policies",
}

var systemView = sync.OnceValue(func() early.View {
	var v early.View
	for _, pattern := range systemPaths {
		matches, _ := filepath.Glob(pattern)
		for _, path := range matches {
			show(&v, path)
		}
	}
	return v
})

// viewOf gives the system's files and the runtime's, each at its own path,
// or else the runtime's image.
func viewOf(rt Runtime) early.View {
	if rt.Root != "" {
		return early.View{Image: rt.Root}
	}
	system := systemView()
	v := early.View{Mounts: slices.Clone(system.Mounts), Links: slices.Clone(system.Links)}
	for _, path := range rt.Paths {
		show(&v, path)
	}
	return v
}

// show makes path resolve as it does on the host: it adds each link on the
// way, and what they lead to. A path that does not exist adds nothing to read.
func show(v *early.View, path string) {
	at, rest := "/", strings.Split(path, "/")
	for hops := 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		if hops++; hops > maxLinkHops {
			return
		}
		if l := (early.Link{Path: next, Target: target}); !covers(v, next) && !slices.Contains(v.Links, l) {
			v.Links = append(v.Links, l)
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	if !covers(v, at) && fileExists(at) {
		v.Mounts = slices.DeleteFunc(v.Mounts, func(m early.Mount) bool { return within(m.To, at) })
		v.Mounts = append(v.Mounts, early.Mount{From: at, To: at})
	}
}

func covers(v *early.View, path string) bool {
	return slices.ContainsFunc(v.Mounts, func(m early.Mount) bool { return within(path, m.To) })
}
