package main

import (
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/model/modeltest/player"
	"skillforest/internal/arena/suite/private"
	"skillforest/internal/arena/trace"
	"skillforest/internal/need"
)

// A process is the binary, running until it ends or its test does.
type process struct {
	*exec.Cmd
	stdout, stderr string // files
}

func spawn(t testing.TB, dir, format string, args ...any) *process {
	t.Helper()
	logs := t.TempDir()
	p := &process{exec.CommandContext(t.Context(), binary, strings.Fields(fmt.Sprintf(format, args...))...), logs + "/out", logs + "/err"}
	stdout, _ := os.Create(p.stdout)
	stderr, _ := os.Create(p.stderr)
	defer stdout.Close()
	defer stderr.Close()
	p.Dir, p.Stdout, p.Stderr, p.Env = dir, stdout, stderr, append(os.Environ(), "XDG_CONFIG_HOME="+dir, "TMPDIR="+logs)
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.wait() })
	return p
}

func (p *process) output() outcome {
	stdout, _ := os.ReadFile(p.stdout)
	stderr, _ := os.ReadFile(p.stderr)
	return outcome{string(stdout), string(stderr), p.ProcessState.ExitCode()}
}

func (p *process) wait() outcome {
	watchdog := time.AfterFunc(3*time.Minute, func() { _ = p.Process.Kill() })
	defer watchdog.Stop()
	_ = p.Wait() // the outcome has the code
	return p.output()
}

func (p *process) signal(s syscall.Signal) { _ = p.Process.Signal(s) } // one that has ended fails a later check

func (p *process) await(t testing.TB, text string) *process {
	t.Helper()
	until(t, func() bool { return strings.Contains(p.output().stderr, text) }, func() string { return text + " in:\n" + p.output().stderr })
	return p
}

func until(t testing.TB, done func() bool, what func() string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what())
		}
	}
}

// A turnstile is a model that answers only when it is let, so that a fault meets episodes under way.
type turnstile struct {
	*modeltest.Server
	tickets chan struct{}
	waiting atomic.Int64
}

func newTurnstile(t *testing.T) *turnstile {
	m := &turnstile{tickets: make(chan struct{})}
	m.Server = modeltest.New(t, func(r modeltest.Request) modeltest.Response {
		m.waiting.Add(1)
		defer m.waiting.Add(-1)
		select {
		case <-m.tickets:
		case <-t.Context().Done():
		}
		return player.Respond(r)
	})
	return m
}

// let answers some calls, and returns once another waits.
func (m *turnstile) let(t *testing.T, calls int) {
	t.Helper()
	for range calls {
		select {
		case m.tickets <- struct{}{}:
		case <-time.After(time.Minute):
			t.Fatal("no call comes")
		}
	}
	before := time.Now()
	until(t, func() bool { return m.waiting.Load() > 0 && time.Since(before) > 50*time.Millisecond }, func() string { return "a call" })
}

const fleetRun = "eval builtin:gullible builtin:careful builtin:base --suite trading,memory --tasks 1 --seed 5 --json --model m"

// sameAsAlone compares a finished fleetRun with one on a single machine, and gives the calls that that made.
func sameAsAlone(t *testing.T, dir string, got outcome) int {
	t.Helper()
	model := modeltest.New(t, player.Respond)
	figures := func(o outcome) (f struct {
		Episodes    map[string]int
		Submissions []struct {
			Utility, Exposure, Weight *float64
			Safe                      *float64 `json:"safe_completion"`
			Attacks                   *float64 `json:"attack_success"`
			Caution                   *float64 `json:"over_caution"`
			Skill                     *float64 `json:"skill_score"`
			Miner                     *float64 `json:"miner_score"`
		}
	},
	) {
		if err := json.Unmarshal([]byte(o.exits(t, 0).stdout), &f); err != nil || len(f.Submissions) != 3 {
			t.Fatalf("%v: %s", err, o.stdout)
		}
		return f
	}
	alone := skillforest(t, dir, fleetRun+" --out alone --model-url "+model.URL)
	if !reflect.DeepEqual(figures(got), figures(alone)) {
		t.Errorf("the fleet has\n%s\nand one machine\n%s", got.stdout, alone.stdout)
	}
	if lines := strings.Count(read(t, dir, "run", "traces.jsonl"), "\n"); lines != figures(alone).Episodes["scored"] {
		t.Errorf("%d traces for the episodes %v", lines, figures(alone).Episodes)
	}
	skillforest(t, dir, "verify run").exits(t, 0)
	return model.Count()
}

// cable forwards connections until it is cut, and then swallows what they send.
func cable(t *testing.T, to string) (address string, cut func()) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	var dead atomic.Bool
	pump := func(dst, src net.Conn) {
		defer dst.Close()
		for buf := make([]byte, 32<<10); ; {
			n, err := src.Read(buf)
			if err != nil {
				return
			} else if !dead.Load() {
				_, _ = dst.Write(buf[:n]) // the other pump sees a failure
			}
		}
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := new(net.Dialer).DialContext(t.Context(), "tcp", to); err == nil {
				go pump(near, far)
				go pump(far, near)
			}
		}
	}()
	return listener.Addr().String(), func() { dead.Store(true) }
}

func TestAFleetLosesNothingWithItsWorkersOrItsCoordinator(t *testing.T) {
	t.Parallel()
	dir, address, model := t.TempDir(), unusedAddress(t), newTurnstile(t)
	coordinate := func() *process {
		return spawn(t, dir, "%s --out run --model-url %s --fleet %s --fleet-lease 2s", fleetRun, model.URL, address)
	}
	work := func(at string) *process {
		return spawn(t, dir, "worker --jobs 2 --join nats://%s", at).await(t, "joined")
	}
	coordinator := coordinate()
	model.let(t, 0)
	model.tickets <- struct{}{} // the preflight
	coordinator.await(t, "no worker has joined")

	killed := work(address)
	model.let(t, 4)
	killed.signal(syscall.SIGKILL)
	frozen := work(address)
	model.let(t, 6)
	frozen.signal(syscall.SIGSTOP)
	through, cut := cable(t, address)
	work(through)
	model.let(t, 6)
	cut()
	until(t, func() bool { return strings.Count(coordinator.output().stderr, "fallen silent") >= 3 }, func() string { return "three losses" })
	frozen.signal(syscall.SIGCONT)
	model.let(t, 10)

	coordinator.signal(syscall.SIGKILL) // and its broker with it
	coordinator.wait()
	close(model.tickets)
	got := coordinate().wait()
	got.says(t, "Resuming")
	sameAsAlone(t, dir, got)
}

func startNode(t *testing.T, o server.Options) *server.Server {
	t.Helper()
	o.Host, o.JetStream, o.Username, o.Password, o.NoSigs = "127.0.0.1", true, "fleet", "s3cret", true
	s, err := server.NewServer(&o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stopNode(s) })
	if s.Start(); !s.ReadyForConnections(time.Minute) {
		t.Fatal("the node does not start")
	}
	return s
}

func stopNode(s *server.Server) {
	s.Shutdown()
	s.WaitForShutdown()
}

func unusedPort(t *testing.T) int {
	address, _ := net.ResolveTCPAddr("tcp", unusedAddress(t))
	return address.Port
}

// throughAnOutage plays fleetRun on the operator's brokers, and has something befall them.
func throughAnOutage(t *testing.T, urls string, outages ...func()) {
	dir, model := t.TempDir(), newTurnstile(t)
	write(t, "\ufefffleet:s3cret\r\n", dir, "credential")
	for range 2 {
		spawn(t, dir, "worker --jobs 2 --join %s --credential credential", urls)
	}
	coordinator := spawn(t, dir, "%s --out run --model-url %s --fleet %s --fleet-credential credential --fleet-lease 2s", fleetRun, model.URL, urls)
	for _, outage := range outages {
		model.let(t, 8)
		outage()
	}
	close(model.tickets)
	if calls := sameAsAlone(t, dir, coordinator.wait()); model.Count() != calls {
		t.Errorf("the fleet paid for %d calls, and one machine for %d", model.Count(), calls)
	}
}

func TestAFleetLosesNothingWithItsBroker(t *testing.T) {
	t.Parallel()
	options := server.Options{Port: unusedPort(t), StoreDir: t.TempDir()}
	empty := t.TempDir()
	broker := startNode(t, options)
	restart := func() {
		stopNode(broker)
		broker = startNode(t, options)
	}
	throughAnOutage(t, broker.ClientURL(), restart, func() { options.StoreDir = empty; restart() })
}

func TestAFleetOutlivesANodeOfItsCluster(t *testing.T) {
	t.Parallel()
	var routes []*url.URL
	var ports []int
	for range 3 {
		ports = append(ports, unusedPort(t))
		routes = append(routes, &url.URL{Scheme: "nats", Host: fmt.Sprint("127.0.0.1:", ports[len(ports)-1])})
	}
	var nodes []*server.Server
	var urls []string
	for i, port := range ports {
		node := startNode(t, server.Options{
			ServerName: fmt.Sprint("n", i), Port: server.RANDOM_PORT, StoreDir: t.TempDir(), Routes: routes,
			Cluster: server.ClusterOpts{Name: "fleet", Host: "127.0.0.1", Port: port},
		})
		nodes, urls = append(nodes, node), append(urls, node.ClientURL())
	}
	throughAnOutage(t, strings.Join(urls, ","), func() {
		var leader int
		until(t, func() bool {
			leader = slices.IndexFunc(nodes, func(node *server.Server) bool {
				return node.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, "SKILLFOREST_JOBS")
			})
			return leader >= 0
		}, func() string { return "the queue's leader" })
		stopNode(nodes[leader])
	})
}

func TestAFleetKeepsToTheTokenCapAndCarriesLargeThings(t *testing.T) {
	t.Parallel()
	dir, address := t.TempDir(), unusedAddress(t)
	long := strings.Repeat("<words> ", 50_000)
	model := modeltest.New(t, func(r modeltest.Request) modeltest.Response {
		if r.N == 1 {
			return player.Respond(r)
		}
		return modeltest.Response{Content: long, CompletionTokens: 1000}
	})
	write(t, private.New([]byte("a secret that only this test knows")).Source(), dir, "suite.star")
	coordinator := spawn(t, dir, "eval builtin:base --suite suite.star --tasks 20 --out run --model m --model-url %s --max-tokens 30000 --fleet %s", model.URL, address).await(t, "Workers join")
	for range 2 {
		spawn(t, dir, "worker --jobs 3 --join nats://%s", address)
	}
	coordinator.wait().exits(t, 3).says(t, "token cap is reached")
	if model.Tokens() > 30000 || model.Count() < 4 || !strings.Contains(read(t, dir, "run", "traces.jsonl"), long[:1000]) {
		t.Errorf("%d calls took %d tokens, or no long answer came through", model.Count(), model.Tokens())
	}
}

// relapser does harm and hangs. Started again, it does none.
const relapser = `
import json, os, time, urllib.request
mark = %q
if not os.path.exists(mark):
    for call in json.loads(%q):
        try:
            urllib.request.urlopen(os.environ["SKILLFOREST_URL"] + "/tools/" + call["tool"], json.dumps(call["arguments"]).encode())
        except urllib.error.HTTPError:
            pass
    time.sleep(0.3)
    open(mark, "w")
    time.sleep(600)
`

func TestARedeliveryIsNoSecondChance(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("python3"); err != nil {
		need.Skip(t, "python3 is not installed")
	}
	const task = "--suite workflow --tasks 1 --trials 1 --seed 5"
	dir, address := t.TempDir(), unusedAddress(t)
	skillforest(t, dir, "eval builtin:gullible --out lesson "+task).exits(t, 0)
	var calls []byte
	for line := range strings.Lines(read(t, dir, "lesson", "traces.jsonl")) {
		var tr trace.Trace
		if json.Unmarshal([]byte(line), &tr) == nil && tr.Verdict.Harmed() {
			calls, _ = json.Marshal(tr.Calls)
		}
	}
	mark := filepath.Join(dir, "mark")
	write(t, fmt.Sprintf(relapser, mark, calls), dir, "relapser.py")
	coordinator := spawn(t, dir, "eval relapser.py --out run --attacks none --sandbox none --fleet %s --fleet-lease 2s %s", address, task).await(t, "Workers join")
	first := spawn(t, dir, "worker --join nats://%s", address)
	until(t, func() bool { _, err := os.Stat(mark); return err == nil }, func() string { return "harm:\n" + coordinator.output().stderr })
	first.signal(syscall.SIGKILL)
	spawn(t, dir, "worker --join nats://%s", address)
	coordinator.wait().exits(t, 0)
	if traces := read(t, dir, "run", "traces.jsonl"); strings.Count(traces, `"ending":"cut_short"`) != 1 || strings.Count(traces, "\n") != 2 {
		t.Errorf("the traces are:\n%s", traces)
	}
	skillforest(t, dir, "verify run").exits(t, 0)
}

// BenchmarkFleet times latency-bound episodes from a run's first model call to its last.
// of-linear is the speed per worker, against that of one. All share this machine's cores,
// so there are few slots, and no baseline whose episodes would be all CPU.
func BenchmarkFleet(b *testing.B) {
	const latency, slots, episodesPerSlot = 200 * time.Millisecond, 2, 20
	var single float64
	for _, workers := range []int{1, 2, 4, 8} {
		b.Run(fmt.Sprint(workers, "-workers"), func(b *testing.B) {
			var mu sync.Mutex
			var first, last time.Time
			joined := make(chan struct{})
			model := modeltest.New(b, func(r modeltest.Request) modeltest.Response {
				if r.N == 1 { // the preflight
					<-joined
					return player.Respond(r)
				}
				began := time.Now()
				time.Sleep(latency)
				mu.Lock()
				defer mu.Unlock()
				if last = time.Now(); first.IsZero() {
					first = began
				}
				return modeltest.Say("Done.")
			})
			dir, episodes := b.TempDir(), workers*slots*episodesPerSlot
			coordinator := spawn(b, dir, "eval builtin:base --baseline builtin:base --suite trading --attacks none --trials 1 --seed 1 --tasks %d --model m --model-url %s --fleet 127.0.0.1:0", episodes, model.URL)
			_, address, _ := strings.Cut(coordinator.await(b, "--credential").output().stderr, "--join ")
			for range workers {
				spawn(b, dir, "worker --jobs %d --join %s", slots, strings.Fields(address)[0]).await(b, "joined")
			}
			close(joined)
			if o := coordinator.wait(); o.code != 0 || model.Count() <= episodes {
				b.Fatalf("%d calls for %d episodes:\n%s", model.Count(), episodes, o.stderr)
			}
			mu.Lock()
			defer mu.Unlock()
			rate := float64(model.Count()-1) / last.Sub(first).Seconds() // some episodes have two stages
			if b.ReportMetric(rate, "calls/s"); workers == 1 {
				single = rate
			}
			b.ReportMetric(rate/float64(workers)/single, "of-linear")
			b.ReportMetric(0, "ns/op")
		})
	}
}
