package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/singleflight"

	"skillforest/internal/arena/world"
)

const (
	// DefaultLease is how long a worker may be silent before its jobs go to another.
	DefaultLease = 10 * time.Second
	// MaxCredentialBytes has room for a NATS credentials file.
	MaxCredentialBytes = 16 << 10

	// beats is how often in a lease each side shows that it is alive.
	beats       = 4
	remindEvery = 30 * time.Second
	// joinTime covers a waiting worker's return to a coordinator that has just started.
	joinTime = 3 * requestTime
	// maxPulls bounds the idle slots of all workers together.
	maxPulls = 1 << 16
)

// Config describes a coordinator.
type Config struct {
	// Access is the operator's own cluster. If its URL is empty, a broker is started at
	// Listen, and its join token is kept in TokenFile.
	Access
	Listen, TokenFile string
	// Version is what workers must share.
	Version string
	Lease   time.Duration
	Log     *slog.Logger
}

// A Coordinator is an eval.Fleet. It keeps nothing: an attempt under way when it
// stops leaves no trace, as on one machine.
type Coordinator struct {
	link
	config   Config
	release  string
	broker   *broker // nil with the operator's cluster
	ctx      context.Context
	stop     context.CancelFunc
	stocking singleflight.Group // by digest, for putting and for removing
	mending  sync.Mutex
	started  bool // so the queue is its own

	mu      sync.Mutex
	jobs    map[string]*openJob
	casts   map[*cast]bool
	stocked map[string]bool   // the blobs that may be in the object store
	members map[string]member // by name
	refused map[string]bool   // releases that the operator has been told of
}

type member struct {
	slots int
	heard time.Time
}

// Open starts a coordinator, and drops whatever an earlier one left in the queue.
func Open(ctx context.Context, config Config) (_ *Coordinator, err error) {
	config.Lease, config.Log = cmp.Or(config.Lease, DefaultLease), cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	c := &Coordinator{
		config: config, release: releaseOf(config.Version),
		jobs: map[string]*openJob{}, casts: map[*cast]bool{}, stocked: map[string]bool{},
		members: map[string]member{}, refused: map[string]bool{},
	}
	c.ctx, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	defer func() {
		if err != nil {
			c.Close()
		}
	}()
	if config.URL != "" {
		c.link, err = config.connect()
	} else if c.broker, err = startBroker(config.Listen, config.TokenFile); err == nil {
		c.link, err = dial("", nats.InProcessServer(c.broker), nats.Token(c.broker.door.coordinator))
	}
	if err != nil {
		return nil, err
	}
	if _, err := c.Request(requestSubject, []byte("{}"), requestTime); err == nil {
		return nil, errors.New("this broker has a coordinator already; wait for it to finish, or use another NATS account")
	}
	if err := c.start(ctx); err != nil {
		return nil, fmt.Errorf("set up the fleet's queue: %w; check that the broker has JetStream, and that most of its nodes are up", err)
	}
	c.started = true
	go c.watch()
	return c, nil
}

func (c *Coordinator) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	for {
		err := c.provide(ctx, true)
		if err == nil {
			break
		} else if errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) || !pause(ctx, retryPause) { // a cluster may be choosing its leader
			return err
		}
	}
	_, noCalls := c.Subscribe(callSubject, c.sight)
	_, err := c.Subscribe(requestSubject, func(m *nats.Msg) { go c.serve(m) })
	return cmp.Or(noCalls, err)
}

// provide makes the queue and the object store, on three nodes of a cluster.
func (c *Coordinator) provide(ctx context.Context, empty bool) error {
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	storage, replicas, room := jetstream.FileStorage, 1, int64(0) // a cluster has its own limits
	if c.broker != nil {
		storage, room = jetstream.MemoryStorage, maxBucketBytes
	} else if c.ConnectedClusterName() != "" {
		replicas = 3
	}
	queue, err := c.js.Stream(ctx, queueName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		queue, err = c.js.CreateStream(ctx, jetstream.StreamConfig{
			Name: queueName, Subjects: []string{queueSubject}, Retention: jetstream.WorkQueuePolicy,
			Storage: storage, Replicas: replicas, Duplicates: startTime, MaxAge: jobLifetime,
		})
	}
	if err == nil && empty {
		err = queue.Purge(ctx)
	}
	if err == nil {
		_, err = queue.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: consumerName, AckPolicy: jetstream.AckExplicitPolicy, AckWait: c.config.Lease, MaxAckPending: -1, MaxWaiting: maxPulls,
		})
	}
	if err != nil {
		return err
	}
	if _, err = c.js.ObjectStore(ctx, bucketName); errors.Is(err, jetstream.ErrBucketNotFound) {
		_, err = c.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: bucketName, TTL: objectLifetime, MaxBytes: room, Storage: storage, Replicas: replicas})
	}
	return err
}

// Address is where its own broker listens, or is empty.
func (c *Coordinator) Address() string {
	if c.broker == nil {
		return ""
	}
	return c.broker.Addr().String()
}

// Close stops it, and its own broker. Workers wait for the next.
func (c *Coordinator) Close() {
	if c.stop(); c.started && c.broker == nil {
		c.empty()
	}
	if c.Conn != nil {
		c.Conn.Close()
	}
	if c.broker != nil {
		c.broker.stop()
	}
}

// empty takes jobs, packages and suites off the operator's cluster. What it misses expires.
func (c *Coordinator) empty() {
	ctx, cancel := context.WithTimeout(context.Background(), requestTime)
	defer cancel()
	for _, name := range []string{queueName, bucketStream} {
		if stream, err := c.js.Stream(ctx, name); err == nil {
			_ = stream.Purge(ctx)
		}
	}
}

const joinCure = "start one with: skillforest worker --join URL"

// Slots implements eval.Fleet.
func (c *Coordinator) Slots(ctx context.Context) (slots int, err error) {
	for deadline := time.Now().Add(joinTime); time.Now().Before(deadline); {
		c.mu.Lock()
		for _, m := range c.members {
			slots += m.slots
		}
		c.mu.Unlock()
		if slots > 0 || !pause(ctx, retryPause) {
			return slots, context.Cause(ctx)
		}
	}
	return 0, errors.New("no worker has joined the fleet; " + joinCure)
}

// enqueue tries until the broker has the job, or the job is over.
func (c *Coordinator) enqueue(j *openJob) {
	data, once := world.JSON(j.job), jetstream.WithMsgID(rand.Text())
	for {
		ctx, cancel := context.WithTimeout(j.ctx, requestTime)
		_, err := c.js.Publish(ctx, queueSubject, data, once)
		if cancel(); errors.Is(err, jetstream.ErrNoStreamResponse) {
			c.mend()
		}
		if err == nil || !pause(j.ctx, retryPause) {
			break
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	j.queued = time.Now()
}

// watch tells the operator why nothing moves, and mends a queue that the broker has lost.
func (c *Coordinator) watch() {
	var told time.Time
	for pause(c.ctx, c.config.Lease/beats) {
		stuck, old := c.review()
		if stuck == "" {
			told = time.Time{}
		} else if time.Since(told) >= remindEvery {
			told = time.Now()
			c.config.Log.Warn(stuck)
		}
		if len(old) > 0 {
			c.restore(old)
		}
		c.unstock()
	}
}

// review forgets silent workers. It gives what holds jobs up, if anything, and those that are older than a lease.
func (c *Coordinator) review() (stuck string, old []*openJob) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, m := range c.members {
		if time.Since(m.heard) > c.config.Lease {
			delete(c.members, name)
			c.config.Log.Warn("a worker has fallen silent, and its episodes go to others", "worker", name)
		}
	}
	for _, j := range c.jobs {
		if why := c.declinedByAll(j); why != "" {
			stuck = "waiting, as no worker can run an episode: " + why
		}
		if !j.queued.IsZero() && time.Since(j.queued) > c.config.Lease {
			old = append(old, j)
		}
	}
	switch {
	case len(c.jobs) == 0:
	case !c.IsConnected():
		stuck = "waiting, as the fleet's broker does not answer"
	case len(c.members) == 0:
		stuck = "waiting, as no worker has joined the fleet; " + joinCure
	}
	return stuck, old
}

// restore queues jobs again if the queue is gone or empty while they are open.
func (c *Coordinator) restore(jobs []*openJob) {
	ctx, cancel := context.WithTimeout(c.ctx, requestTime)
	defer cancel()
	workers, err := c.js.Consumer(ctx, queueName, consumerName)
	if err == nil {
		_, err = c.js.ObjectStore(ctx, bucketName)
	}
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound), errors.Is(err, jetstream.ErrConsumerNotFound), errors.Is(err, jetstream.ErrBucketNotFound):
		c.mend()
	case err == nil && workers.CachedInfo().NumPending == 0 && workers.CachedInfo().NumAckPending == 0:
		for _, j := range jobs {
			c.enqueue(j)
		}
	}
}

// mend makes again what the broker has lost. Its callers come back if it fails.
func (c *Coordinator) mend() {
	if c.mending.TryLock() {
		defer c.mending.Unlock()
		_ = c.provide(c.ctx, false)
	}
}
