package validator

import (
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"skillforest/internal/arena/suite/script"
	"skillforest/internal/bittensor/account"
	"skillforest/internal/bittensor/btauth"
	"skillforest/internal/digests"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/remote"
	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/rules"
	"skillforest/internal/subnet/vote"
	"skillforest/internal/web"
)

// maxUploaded bounds the rules, and the suites, that uploads can leave on the disk.
const maxUploaded = 4096

// Handler serves the public routes: the gateway's, and the validator's own.
func (v *Validator) Handler() http.Handler { return v.handler }

type routes struct {
	*Validator
	verifier *btauth.Verifier
	turns    *turns
}

func (v *Validator) routes() http.Handler {
	r := routes{v, btauth.NewVerifier(btauth.Config{Receiver: v.parts.Hotkey.ID(), Registered: func(hotkey account.ID) bool {
		_, registered := v.current().Neuron(hotkey)
		return registered
	}}), new(turns)}
	mux := http.NewServeMux()
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /v1/packages/{slug}/{id}": r.getPackage,
		"PUT /v1/rules":                r.putRules,
		"GET /v1/rules/{digest}":       r.getRules,
		"GET /v1/rules/{digest}/votes": r.getVotes,
		"PUT /v1/suites/{digest}":      r.putSuite,
		"GET /v1/suites/{digest}":      r.getSuite,
		"GET /v1/health":               func(w http.ResponseWriter, _ *http.Request) error { return v.serveHealth(w, false) },
		"/":                            gateway.NoRoute,
	} {
		mux.Handle(pattern, gateway.Handler(v.log, serve))
	}
	r.serveAudits(mux)
	// The gateway must see its paths as they came, and a mux would tidy them.
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		first, _, _ := strings.Cut(strings.TrimPrefix(req.URL.Path, "/v1/"), "/")
		if slices.Contains([]string{"packages", "rules", "suites", "health", "audits"}, first) {
			mux.ServeHTTP(w, req)
		} else if !v.services.serve(w, req) && !web.Lost(w, req) {
			v.gateway.ServeHTTP(w, req)
		}
	})
}

// readView refuses to judge a caller before the chain has been read.
func (r routes) readView() (view, error) {
	now := r.current()
	if !now.read {
		return now, gateway.Errorf(http.StatusServiceUnavailable, "the subnet has not been read yet; try again shortly")
	}
	return now, nil
}

// caller gives the hotkey that signed a request.
func (r routes) caller(w http.ResponseWriter, req *http.Request, maxBodyBytes int64) (account.ID, view, error) {
	hotkey, err := r.verifier.Verify(req, maxBodyBytes)
	if errors.Is(err, btauth.ErrTooLarge) {
		return hotkey, view{}, gateway.Errorf(http.StatusRequestEntityTooLarge, "%v", err)
	} else if err != nil {
		w.Header().Set("WWW-Authenticate", "btauth")
		return hotkey, view{}, gateway.Errorf(http.StatusUnauthorized, "%v", err)
	}
	now, err := r.readView()
	return hotkey, now, err
}

func pathDigest(req *http.Request) (string, error) {
	digest := "sha256:" + fileName(req.PathValue("digest"))
	if !rules.IsDigest(digest) {
		return "", gateway.Errorf(http.StatusBadRequest, "that is not a digest; give sha256: and 64 hexadecimal digits")
	}
	return digest, nil
}

func (r routes) getPackage(w http.ResponseWriter, req *http.Request) error {
	hotkey, now, err := r.caller(w, req, 0)
	if err != nil {
		return err
	}
	if !remote.MayHold(now.Subnet, now.named(), hotkey) {
		return gateway.Errorf(http.StatusForbidden, "%s may not hold packages; the rules must name it or, if they name none, it needs a permit and stake", hotkey)
	}
	if l := r.lane(req.PathValue("slug")); l != nil {
		if _, seals := l.Challenge.(challenge.Sealer); seals && hotkey == now.OwnerHotkey && now.Posted[hotkey].Validator == nil {
			return gateway.Errorf(http.StatusForbidden, "sealed work is for the owner only after its deadline; ask then, with: skillforest bounty open")
		}
		if data, err := l.Package(req.Context(), req.PathValue("id")); err == nil {
			gateway.Send(w, http.StatusOK, "application/zip", data)
			return nil
		} else if !errors.Is(err, round.ErrNotFound) {
			return err
		}
	}
	return gateway.Errorf(http.StatusNotFound, "this validator does not have that package; ask another")
}

func (r routes) getRules(w http.ResponseWriter, req *http.Request) error {
	digest, err := pathDigest(req)
	if err != nil {
		return err
	}
	data, err := r.folder(rulesDir).Load(req.Context(), fileName(digest))
	if err != nil {
		return err
	} else if data == nil {
		return gateway.Errorf(http.StatusNotFound, "this validator does not have those rules; ask another")
	}
	gateway.Send(w, http.StatusOK, "application/json", data)
	return nil
}

func (r routes) getVotes(w http.ResponseWriter, req *http.Request) error {
	digest, err := pathDigest(req)
	if err != nil {
		return err
	}
	now, err := r.readView()
	if err != nil {
		return err
	}
	return gateway.Reply(w, http.StatusOK, vote.Count(now.Board, digest))
}

// putRules takes a document from anyone, since its signature says whose it is.
func (r routes) putRules(w http.ResponseWriter, req *http.Request) error {
	now, err := r.readView()
	if err != nil {
		return err
	}
	data, err := gateway.ReadBody(w, req, rules.MaxBytes)
	if err != nil {
		return err
	}
	s, err := rules.Open(data)
	switch {
	case err != nil:
		return gateway.Errorf(http.StatusBadRequest, "%v", err)
	case s.Document.Signer != now.OwnerHotkey:
		return gateway.Errorf(http.StatusForbidden, "the rules are signed by %s; sign them with the owner's hotkey, %s", s.Document.Signer, now.OwnerHotkey)
	case s.Netuid != now.Netuid:
		return gateway.Errorf(http.StatusBadRequest, "the rules are for subnet %d; this validator's is %d", s.Netuid, now.Netuid)
	}
	if stored, _ := r.folder(rulesDir).Load(req.Context(), fileName(s.Digest())); checkRules(stored, s.Digest()) != nil {
		if err := r.hasRoom(rulesDir); err != nil {
			return err
		}
		if err := r.folder(rulesDir).Save(req.Context(), fileName(s.Digest()), s.Document.JSON()); err != nil {
			return err
		}
		r.log.Info("rules stored", "digest", s.Digest())
		r.wake()
	}
	return gateway.Reply(w, http.StatusOK, map[string]string{"digest": s.Digest()})
}

func (r routes) hasRoom(dir string) error {
	if files, _ := os.ReadDir(string(r.folder(dir))); len(files) >= maxUploaded { // a missing folder is empty
		return gateway.Errorf(http.StatusInsufficientStorage, "this validator holds %d %s, which is its limit; its operator must remove some", len(files), dir)
	}
	return nil
}

func (r routes) putSuite(w http.ResponseWriter, req *http.Request) error {
	digest, err := pathDigest(req)
	if err != nil {
		return err
	}
	hotkey, now, err := r.caller(w, req, script.MaxBytes)
	if err != nil {
		return err
	}
	if hotkey != now.OwnerHotkey {
		return gateway.Errorf(http.StatusForbidden, "only the owner sends suites; sign with its hotkey, %s", now.OwnerHotkey)
	}
	source, err := gateway.ReadBody(w, req, script.MaxBytes)
	if err != nil {
		return err
	}
	if digests.Of(source) != digest || !utf8.Valid(source) {
		return gateway.Errorf(http.StatusBadRequest, "the body is not the suite %s; send its source, in UTF-8", digest)
	}
	if _, err := r.suite(digest); err != nil {
		if err := r.hasRoom(suitesDir); err != nil {
			return err
		}
		if err := r.keepSuite(req.Context(), source); err != nil {
			return err
		}
	}
	return gateway.Reply(w, http.StatusOK, map[string]string{"digest": digest})
}

func (r routes) getSuite(w http.ResponseWriter, req *http.Request) error {
	digest, err := pathDigest(req)
	if err != nil {
		return err
	}
	// Rules that it has not seen yet may keep the suite in use.
	if now := r.current(); !now.upToDate() || !now.history.Retired(digest, now.Block.Number) {
		hotkey, now, err := r.caller(w, req, 0)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(now.privateSuites(), func(s privateSuite) bool { return s.Digest == digest && slices.Contains(s.named, hotkey) }) {
			return gateway.Errorf(http.StatusForbidden, "until it retires, that suite is only for the validators that its rules name; ask the owner to name %s", hotkey)
		}
	}
	source, err := r.suite(digest)
	if err != nil {
		return gateway.Errorf(http.StatusNotFound, "this validator does not have that suite; ask another")
	}
	gateway.Send(w, http.StatusOK, "text/plain; charset=utf-8", source)
	return nil
}
