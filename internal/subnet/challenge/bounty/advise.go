package bounty

import (
	"encoding/json"
	"fmt"
	"slices"

	"skillforest/internal/subnet/challenge"
)

// Advise implements challenge.Adviser.
func (bounty) Advise(p challenge.Prospect) (warnings []string) {
	settings, err := settingsOf(p.Terms)
	if err != nil {
		return nil // Seal has refused them
	}
	if p.Tokens < settings.MinStake {
		warnings = append(warnings, fmt.Sprintf("the hotkey has a stake of %d, and an entry needs %d; add the rest before block %d", p.Tokens, settings.MinStake, p.Block))
	}
	var o Overview
	if data, err := p.Get("/v1/entries"); err != nil || json.Unmarshal(data, &o) != nil {
		return append(warnings, "no validator lists the entries, so the quotas are not checked; see that this one gets its place with: skillforest bounty entries")
	}
	if p.Replaces != "" && !slices.ContainsFunc(o.Entries, func(e Entry) bool { return e.ID == p.Replaces }) {
		warnings = append(warnings, fmt.Sprintf("no round has heard your earlier entry %.8s, so this one may withdraw it; to enter both, wait until skillforest bounty entries lists it", p.Replaces))
	}
	taken := quotas{}
	for _, e := range o.Entries {
		if e.Entered && e.Digest == p.Package.Digest { // it has its place already
			return warnings
		} else if e.Entered {
			taken.add(e.Hotkey, place{Brief: e.Brief, Coldkey: p.Coldkeys[e.Hotkey]})
		}
	}
	if why := taken.bar(settings, p.Hotkey, place{Brief: p.Package.Name, Coldkey: p.Coldkeys[p.Hotkey]}); why != "" {
		warnings = append(warnings, "validators will refuse this entry, as "+why+"; keep it for another brief")
	}
	return warnings
}
