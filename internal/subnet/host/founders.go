package host

import (
	"net/http"

	"skillforest/internal/subnet/gateway"
	"skillforest/internal/subnet/launch"
)

// Founders answers GET /v1/founders. Round is the last one paid.
type Founders struct {
	Round  uint64      `json:"round"`
	Miners launch.Roll `json:"miners"`
}

func (p public) founders(w http.ResponseWriter, r *http.Request) error {
	standing, err := p.Standing(r.Context())
	if err != nil {
		return err
	}
	return gateway.Reply(w, http.StatusOK, Founders{standing.Number, append(launch.Roll{}, standing.Launch.Miners...)})
}
