package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/blast-radius-zero/brz/sandbox/internal/docker"
)

// Sandbox runs programs on one Docker engine. It is safe for concurrent use.
type Sandbox struct {
	// A call takes what it needs in this order: its session's turn, its claim to a slot and memory, and a container.
	//
	// Each part has a mutex of its own, and lets go of it before it calls another part, with three
	// exceptions: containers and health may take the lock of images, which calls nobody, and a
	// batch's run holds batch.running throughout.
	cfg        Config
	profiles   []*servedProfile // one for each of cfg.Profiles
	images     *images
	containers *containers
	admission  *admission
	sessions   sessions
	allSeries  allSeries
	health     health
	openCalls  sync.Map // from callKey to openCall

	batches  atomic.Int64 // running
	starting atomic.Int64 // calls that wait for a container to start

	life       context.Context // ends at Close
	background sync.WaitGroup
	close      func() error
	hangUp     func() // ends the connection to the engine
}

var sandboxName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,63}$`)

// withDefaults fills in the defaults and checks the rest.
func (cfg Config) withDefaults() (Config, error) {
	if len(cfg.Docker) == 0 {
		cfg.Docker = []string{"docker"}
	}
	if len(cfg.Profiles) == 0 {
		cfg.Profiles = Profiles()
	}
	cfg.Profiles = slices.Clone(cfg.Profiles)
	cfg.Name = cmp.Or(cfg.Name, "brz")
	cfg.StartTimeout = cmp.Or(cfg.StartTimeout, docker.StartTimeout)
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	limits := &cfg.Sessions
	limits.Idle, limits.Lifetime = cmp.Or(limits.Idle, 10*time.Minute), cmp.Or(limits.Lifetime, time.Hour)
	limits.PerCaller, limits.Total = cmp.Or(limits.PerCaller, 8), cmp.Or(limits.Total, 32)

	switch {
	case cfg.Concurrency < 0 || cfg.Queue < None || cfg.Pool < None:
		return cfg, errors.New("the concurrency, the queue and the pool cannot be negative")
	case limits.Idle < 0 || limits.Lifetime < 0:
		return cfg, errors.New("a session's lifetimes cannot be negative")
	case cfg.StartTimeout < 0 || cfg.StartTimeout > maxStartTimeout:
		return cfg, errors.New("the start timeout (BRZ_START_TIMEOUT) must be above zero, and an hour at most")
	case !sandboxName.MatchString(cfg.Name):
		return cfg, fmt.Errorf("the name %q must be up to 63 letters, digits, - and _", cfg.Name)
	}
	for i, profile := range cfg.Profiles {
		if err := profile.Validate(); err != nil {
			return cfg, err
		}
		if _, err := findProfile(cfg.Profiles[:i], profile.Name); err == nil {
			return cfg, fmt.Errorf("profile %q is given twice", profile.Name)
		}
	}
	var err error
	cfg.Tools, err = cfg.Tools.withDefaults()
	return cfg, err
}

func (cfg Config) plainDocker() bool { return slices.Equal(cfg.Docker, []string{"docker"}) }

// New checks the engine and the default profile's image, removes the containers of owners that
// have died, and begins to fill the pool. The context bounds only this call.
func New(ctx context.Context, cfg Config) (*Sandbox, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	cli, hangUp := cfg.client(), func() {}
	if cfg.plainDocker() { // another command, such as the gate, is there to see each question
		cli, hangUp = cli.Connect()
	}
	s, last := headStart(ctx, cfg, cli)
	engine, err := cli.Engine(ctx, cfg.Runtime)
	if s != nil && engine != last.Engine {
		s.dropHeadStart()
		s = nil
	}
	if err != nil {
		err = cmp.Or(context.Cause(ctx), unavailable("%w", err))
	} else if s == nil {
		s, err = assemble(cfg, cli, engine)
	}
	if err != nil {
		hangUp()
		return nil, err
	}
	s.hangUp = hangUp
	var swept sync.WaitGroup
	swept.Go(func() { s.containers.sweep(ctx) })
	image, err := s.images.ensure(ctx, cfg.Profiles[0])
	swept.Wait()
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if found := (findings{engine, image.ID}); found != last {
		found.save(cfg)
		s.containers.discardAll(func(*container) bool { return true })
	}
	for range min(engine.CPUs+1, 8) { // more at once only queue up in the engine
		s.background.Go(s.refillPool)
	}
	s.background.Go(s.sweepRegularly)
	return s, nil
}

func assemble(cfg Config, cli docker.Client, engine docker.Engine) (*Sandbox, error) {
	s := &Sandbox{cfg: cfg, sessions: sessions{open: map[string]*session{}}, allSeries: allSeries{named: map[seriesKey]*series{}}}
	budget := engine.Memory / 4 * 3 // the rest is for the engine, its clients and this process
	for i, profile := range cfg.Profiles {
		served, err := newServedProfile(profile, cfg, engine, budget)
		if err != nil {
			return nil, err
		}
		if served.inUse = i == 0; i > 0 {
			served.pool = min(served.pool, 2)
		}
		s.profiles = append(s.profiles, served)
	}

	life, endLife := context.WithCancelCause(context.Background())
	engineCalls, giveUp := context.WithCancel(context.Background())
	s.life, s.hangUp = life, func() {}
	slots := s.profiles[0].concurrency
	queue := orDefault(cfg.Queue, 4*slots)
	s.admission = &admission{capacity: capacity{
		budget: budget, runReserve: s.profiles[0].Memory, queue: queue, maxSessions: cfg.Sessions.Total,
		// A batch's runs wait outside the queue's limit and each batch holds outcomes, so nothing else would
		// bound their memory. There may be as many as single runs, running and waiting, and one more for
		// each slot, since a batch is often waiting for its reader.
		maxBatches: 2*slots + queue,
	}}
	s.images = &images{cli: cli, build: cfg.MissingImage, life: life, resolved: map[string]docker.Image{}}
	s.containers = &containers{
		cli: cli, engine: engine, owner: newOwner(), log: cfg.Logger, budget: budget, withhold: s.admission.withhold,
		life: life, engineCalls: engineCalls, wake: make(chan struct{}, 1),
		live: map[string]*container{}, changed: make(chan struct{}),
	}
	s.close = sync.OnceValue(func() error {
		defer s.hangUp()
		defer giveUp()
		defer time.AfterFunc(s.containers.cli.Patience, giveUp).Stop()
		endLife(errClosed)
		return s.removeEverything()
	})
	return s, nil
}

// Close stops the runs under way, ends the sessions and removes every container. It returns
// [ErrCleanup] unless the engine confirmed them all gone. Later calls return the same.
func (s *Sandbox) Close() error { return s.close() }

func (s *Sandbox) removeEverything() error {
	s.sessions.forgetAll()
	discarded := s.containers.discardAll(func(*container) bool { return true })
	s.background.Wait()
	s.containers.removals.Wait()
	return confirmGone(context.Background(), discarded)
}

// confirmGone waits for the verdict on each of some discarded containers.
func confirmGone(ctx context.Context, discarded []*container) error {
	var left []string
	for _, c := range discarded {
		if c.awaitCleanup(ctx) != CleanupConfirmed {
			left = append(left, c.name)
		}
	}
	if len(left) > 0 {
		return fmt.Errorf("%w; check the engine, and look for %s", ErrCleanup, left)
	}
	return nil
}

// untilClosed returns a context that also ends when the sandbox closes.
func (s *Sandbox) untilClosed(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if s.life.Err() != nil {
		cancel(errClosed)
	}
	stop := context.AfterFunc(s.life, func() { cancel(errClosed) })
	return ctx, func(cause error) {
		stop()
		cancel(cause)
	}
}
