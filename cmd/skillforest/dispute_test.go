package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"skillforest/internal/subnet/round"
	"skillforest/internal/subnet/signed"
)

func TestDisputeAndVerifyAValidator(t *testing.T) {
	t.Parallel()
	b := newTestbed(t).publish()
	b.agent("careful", "1.0.0")
	b.run(submitMine).exits(t, 0)
	b.step(100)
	b.tick()
	judge, address := b.keys["judge"].ID().String(), b.posted("judge").Validator.Address
	b.run("verify "+address+" --strict --signer "+judge).exits(t, 0).says(t, "48 verified, 0 withheld")
	b.run("verify "+address+" --signer other").exits(t, 2).says(t, "--signer")
	b.run("verify "+address+"/challenges/robustness/v1/rounds/1 --signer "+b.keys["miner"].ID().String()).exits(t, 1).says(t, "its hotkey is "+judge)
	b.run("verify "+address+"/elsewhere").exits(t, 2).says(t, "give a validator's address")

	dispute := "dispute " + judge + " 1 --challenge robustness --wallet-name "
	b.run("dispute "+judge+" 1").exits(t, 2).says(t, "add --challenge")
	b.run("dispute "+judge+" 9 --challenge robustness --seat baseline --wallet-name miner").exits(t, 3).says(t, "cannot be had")
	b.run(dispute+"miner").exits(t, 2).says(t, "add --seat")
	b.run(dispute+"outsider --seat baseline --no-preflight --yes").exits(t, 2).says(t, "was not registered")
	b.run(dispute+"stranger --seat baseline --yes").exits(t, 2).says(t, "nothing was filed", "replays here with no fault", "--no-preflight")
	b.run(dispute+"stranger --seat baseline --no-preflight").exits(t, 2).says(t, "nothing was filed", "for 8 rounds", "give --yes")
	b.run(dispute+"stranger --seat nobody").exits(t, 2).says(t, "would refuse it", `no seat "nobody"`)
	b.run("dispute "+address+"/rounds/robustness/1").exits(t, 2).says(t, "give the hotkey")
	b.tick() // it would decide any that had been filed
	b.run(dispute+"stranger --seat baseline --no-preflight --yes").exits(t, 0).says(t, "pending", "Run this again")
	b.tick()
	b.run(dispute+"stranger --seat baseline --json").exits(t, 0).says(t, `"verdict": "false"`)
	entry := b.posted("miner").Entries[0].ID.String()
	b.run("dispute "+judge[:8]+" 1 --challenge robustness --wallet-name judge --no-preflight --yes --json --seat "+entry[:8]).exits(t, 0).says(t, `"seat": "`+entry)
	b.run("dispute 5AAAAAAA 1 --challenge robustness --wallet-name miner --seat baseline").exits(t, 2).says(t, "give one of "+judge)
	b.run(dispute+"stranger --seat baseline --episode any --no-preflight --yes").exits(t, 2).says(t, "no round before 9")

	// The validator shows the miner another round 1.
	answer := httptest.NewRecorder()
	b.validator.Handler().ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/challenges/robustness/v1/rounds/1", nil))
	r, _, err := round.Open(answer.Body.Bytes())
	b.must(err)
	write(t, answer.Body.String(), b.dir, "same.json")
	b.run("dispute same.json --wallet-name miner --yes").exits(t, 2).says(t, "hold this same version")
	r.Tokens++
	other, err := signed.Sign(b.keys["judge"], round.Domain, r)
	b.must(err)
	saved, err := json.MarshalIndent(other, "", "  ")
	b.must(err)
	write(t, "\ufeff"+string(saved), b.dir, "round.json")
	b.run("dispute round.json --wallet-name miner").exits(t, 2).says(t, "has a fault: its author signed two rounds", "give --yes")
	b.run("dispute round.json --wallet-name miner --yes").exits(t, 0).says(t, "upheld: its author signed two rounds")
	b.run("verify "+address).exits(t, 1).says(t, "robustness, round 1: its author signed two rounds")

	b.step(200)
	b.run(dispute+"miner --seat baseline").exits(t, 2).says(t, "would refuse it: round 1 is settled")
}

func TestBackupSaysThatItLacksTheEvidence(t *testing.T) {
	t.Parallel()
	b := newTestbed(t)
	write(t, "", b.dir, "validator.toml")
	b.run("validator backup monday").exits(t, 0).says(t, "copy in each challenges/SLUG/rounds")
}
