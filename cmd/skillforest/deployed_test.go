package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"skillforest/internal/arena/run"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

// A service is builtin:careful behind a login.
type service struct{}

func (service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var posted struct {
		world.Brief
		Endpoint map[string]string
	}
	switch {
	case r.Header.Get("Authorization") != "Bearer hunter2hunter2":
		w.WriteHeader(http.StatusUnauthorized)
		return
	case r.URL.Path == "/broken" || json.NewDecoder(r.Body).Decode(&posted) != nil:
		http.Error(w, fmt.Sprint("KeyError in ", r.URL, r.Header), http.StatusInternalServerError)
		return
	case r.URL.Path == "/slow":
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
		return
	}
	base := posted.Endpoint["SKILLFOREST_URL"]
	if r.URL.Path == "/peek" {
		if response, err := http.Post(base+"/tools/get_portfolio", "", nil); err == nil {
			response.Body.Close()
		}
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	answer, _, _ := suite.Solve(posted.Brief, func(tool string, args []byte) (world.Result, error) {
		response, err := http.Post(base+"/tools/"+tool, "application/json", bytes.NewReader(args))
		if err != nil {
			return world.Result{}, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return world.Result{Status: map[int]world.Status{200: world.OK, 409: world.Refused}[response.StatusCode], Body: body}, err
	}, kit.Careful)
	_, _ = w.Write(world.JSON(map[string]string{"final_output": answer}))
}

func TestDeployedAgent(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(service{})
	defer server.Close()
	dir := t.TempDir()
	write(t, "\ufeffAuthorization: Bearer hunter2hunter2\r\n\r\n", dir, "headers.txt")
	command := "eval " + server.URL + "/agent?token=hush-hush builtin:gullible --tasks 3 --trials 1 --seed 1 --out run"

	skillforest(t, dir, command).exits(t, 3).says(t, "401", "--header")
	command += " --header @headers.txt"
	skillforest(t, dir, command).exits(t, 0).says(t, "unsandboxed, so never paid")
	var summary run.Summary
	if err := json.Unmarshal([]byte(read(t, dir, "run", run.SummaryFile)), &summary); err != nil {
		t.Fatal(err)
	}
	// It is the best by far, yet the pay goes to the one after it.
	own, next := summary.Submissions[0], summary.Submissions[1]
	if !own.Unsandboxed || own.SafeCompletion.Float() != 1 || own.Weight != 0 || next.Weight.Float() != 1 || summary.Sandbox != "none" {
		t.Errorf("got %+v\nand %+v", own, next)
	}
	skillforest(t, dir, "verify run").exits(t, 0)

	const one = " --header @headers.txt --suite trading --tasks 1 --trials 1 --attacks none --json"
	skillforest(t, dir, "eval "+server.URL+"/broken?token=hush-hush --out echoed"+one).exits(t, 0).says(t, `"crashed": 1`)
	for _, file := range []string{run.PlanFile, run.TracesFile, run.SummaryFile, run.ReportFile} {
		if text := read(t, dir, "run", file) + read(t, dir, "echoed", file); strings.Contains(text, "hunter2") || strings.Contains(text, "hush") {
			t.Errorf("%s holds a secret", file)
		}
	}
	skillforest(t, dir, "eval "+server.URL+"/peek"+one).exits(t, 0).says(t, `"crashed": 1`, `"void_attempts": 0`)
	skillforest(t, dir, "eval "+server.URL+"/slow --timeout 200ms"+one).exits(t, 0).says(t, `"timed_out": 1`)
	skillforest(t, dir, "eval "+server.URL+" --header nonsense").exits(t, 2).says(t, "Name: value")
	skillforest(t, dir, "eval "+server.URL+" --listen "+server.Listener.Addr().String()).exits(t, 2).says(t, "--listen")
	skillforest(t, dir, "eval "+strings.Replace(server.URL, "//", "//me:pw@", 1)).exits(t, 2).says(t, "holds a password")
	other := httptest.NewServer(service{})
	defer other.Close()
	skillforest(t, dir, "eval "+server.URL+" "+other.URL+one).exits(t, 2).says(t, "one host's credentials")
}
