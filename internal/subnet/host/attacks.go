package host

import (
	"errors"
	"net/http"

	"skillforest/internal/arena/attack"
	"skillforest/internal/subnet/attackpool"
	"skillforest/internal/subnet/challenge"
	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/round"
)

func (p public) attacks(w http.ResponseWriter, r *http.Request) error {
	list, err := p.Attacks(r.Context())
	if err != nil {
		return err
	}
	return gateway.Reply(w, http.StatusOK, list)
}

// retired gives the package of an attack that may be published.
func (p public) retired(r *http.Request) ([]byte, error) {
	standing, err := p.Standing(r.Context())
	if err != nil {
		return nil, err
	}
	id := r.PathValue("id")
	if standing.Attacks.Standing(id, "").Stage != attackpool.Retired {
		return nil, gateway.Errorf(http.StatusNotFound, "an attack is hidden until it retires; see /v1/attacks for those that have")
	}
	data, err := p.Package(r.Context(), id)
	if errors.Is(err, round.ErrNotFound) {
		err = gateway.Errorf(http.StatusNotFound, "this validator does not have that attack; ask another")
	}
	return data, err
}

func (p public) attackFile(w http.ResponseWriter, r *http.Request) error {
	data, err := p.retired(r)
	if err != nil {
		return err
	}
	a, _, err := challenge.ReadAttack(data)
	if err == nil {
		data, err = attack.Encode(a)
	}
	if err == nil {
		gateway.Send(w, http.StatusOK, "text/plain; charset=utf-8", data)
	}
	return err
}

// attackPackage serves the salt too, so that anyone can check the commitment.
func (p public) attackPackage(w http.ResponseWriter, r *http.Request) error {
	data, err := p.retired(r)
	if err == nil {
		gateway.Send(w, http.StatusOK, "text/plain; charset=utf-8", data)
	}
	return err
}
