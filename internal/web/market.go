package web

import (
	"net/http"

	"skillforest/internal/web/page"
)

func marketStage(view) any { return nil }

func (s *Site) marketPage(_ *http.Request, now view) (page.Page, error) {
	return page.Page{Title: "Market", Section: "/market", Data: map[string]any{"Now": now, "Split": splitOf(now, s.station.Sealed())}}, nil
}
