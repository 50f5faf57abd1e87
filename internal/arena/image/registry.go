package image

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// It is compiled on first use, since every sandbox start runs this package's init.
var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([a-zA-Z0-9][a-zA-Z0-9.-]*(:\d+)?/)?[a-z0-9][a-z0-9._-]*(/[a-z0-9._-]+)*(:\w[\w.-]*)?(@sha256:\w*)?$`)
})

// isReference wants a port, a tag or a digest. Without one, arg is more likely
// a mistyped path.
func isReference(arg string) bool {
	return strings.Contains(arg, ":") && !strings.HasPrefix(arg, "builtin:") && reference().MatchString(arg)
}

// registry is a source in one repository.
type registry struct{ repository name.Repository }

func parseReference(arg string) (ref name.Digest, err error) {
	if !strings.Contains(arg, "@") {
		return ref, fmt.Errorf("a tag can change, so pin it as REGISTRY/NAME@sha256:DIGEST; docker buildx imagetools inspect %s prints the digest", arg)
	}
	ref, err = name.NewDigest(arg, name.WithDefaultRegistry(""))
	if err != nil {
		return ref, fmt.Errorf("%w; write REGISTRY/NAME@sha256: and 64 hexadecimal digits", err)
	}
	if ref.RegistryStr() == "" {
		return ref, errors.New("it names no registry, and none is assumed; write REGISTRY/NAME@sha256:DIGEST")
	}
	return ref, nil
}

func openRegistry(ctx context.Context, arg string) (*Image, error) {
	ref, err := parseReference(arg)
	if err != nil {
		return nil, err
	}
	digest, err := v1.NewHash(ref.DigestStr())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	image, err := openManifest(ctx, registry{ref.Context()}, digest)
	if err != nil {
		return nil, err
	}
	image.Name = path.Base(ref.RepositoryStr())
	return image, nil
}

func (r registry) open(ctx context.Context, p part) (io.ReadCloser, error) {
	body, err := r.fetch(ctx, p)
	if err == nil {
		return body, nil
	}
	return nil, r.explain(ctx, p.digest.String(), err)
}

// pin gives the reference, by digest, to what a tag names now.
func pin(ctx context.Context, ref name.Reference) (string, error) {
	digest := ref.Identifier()
	if _, isTag := ref.(name.Tag); isTag {
		ctx, cancel := context.WithTimeout(ctx, registryTimeout)
		defer cancel()
		found, err := remote.Get(ref, remoteOptions(ctx)...)
		if err != nil {
			return "", registry{ref.Context()}.explain(ctx, ref.Identifier(), err)
		}
		digest = found.Digest.String()
	}
	return ref.Context().Digest(digest).Name(), nil
}

func remoteOptions(ctx context.Context) []remote.Option {
	return []remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)}
}

// explain words the failure to get a digest or a tag.
func (r registry) explain(ctx context.Context, what string, err error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	host, status := r.repository.RegistryStr(), 0
	if refusal := (*transport.Error)(nil); errors.As(err, &refusal) {
		status = refusal.StatusCode
	}
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%s refuses access (HTTP %d); check the name, and run docker login %[1]s", host, status)
	case http.StatusNotFound:
		return fmt.Errorf("%s has no %s; check the name and the digest, or push the image", r.repository, what)
	}
	return fmt.Errorf("pull from %s: %w; check the address and your network", host, tame(err))
}

func (r registry) fetch(ctx context.Context, p part) (io.ReadCloser, error) {
	ref := r.repository.Digest(p.digest.String())
	options := remoteOptions(ctx)
	if p.isManifest {
		found, err := remote.Get(ref, options...)
		if err != nil {
			return nil, err
		}
		return io.NopCloser(bytes.NewReader(found.Manifest)), nil
	}
	found, err := remote.Layer(ref, options...)
	if err != nil {
		return nil, err
	}
	return found.Compressed()
}
