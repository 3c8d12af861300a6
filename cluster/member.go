package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/cluster/natsd"
	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/wait"
)

const (
	// startTimeout allows for a NATS cluster that has yet to elect its leaders.
	startTimeout = 30 * time.Second
	idLength     = 12
)

// A Member is one server of a fleet. The methods of its Rooms concern this server alone.
type Member struct {
	*host.Rooms

	id     string // new for each run
	build  string // in a world
	config Config // with its defaults
	log    *slog.Logger
	// prefix starts the fleet's subjects, as in prefix+".join", and its buckets' names, as in prefix+"-regions".
	prefix string

	embedded *natsd.Server // nil unless this Member started it
	// conn reconnects for ever. While it is down, whatever is published fails at once and is not kept.
	conn  *nats.Conn
	js    jetstream.JetStream
	store *store

	fleet  rooms.Fleet
	router router
	joins  atomic.Int64 // under way
	lease  lease
	roster *roster
	claims *claims

	started   chan struct{}   // joins wait for it
	ctx       context.Context // ends when the Member closes
	cancel    context.CancelFunc
	tasks     sync.WaitGroup // waited for once ctx has ended, before conn closes
	closeOnce sync.Once
}

// Listen joins a fleet and starts to admit clients. Follow it with Run. open and hosting are as for
// [host.ListenRooms], and should mean the same on every server. hosting.Authenticate runs on the room's server.
func Listen(open func(name string) (host.Room, error), hosting host.Config, config Config) (*Member, error) {
	if open == nil {
		return nil, errors.New("cluster: Listen needs a function that opens rooms")
	}
	m, err := newMember(hosting, config)
	if err != nil {
		return nil, err
	}
	if err := m.start(m.routeToRoom, m.claims.whileClaimed(open), hosting); err != nil {
		return nil, err
	}
	return m, nil
}

// newMember connects to NATS. Follow it with start or Close.
func newMember(hosting host.Config, config Config) (*Member, error) {
	if err := config.complete(); err != nil {
		return nil, fmt.Errorf("cluster: %w", err)
	}
	m := &Member{id: rand.Text()[:idLength], config: config, prefix: "afterimage-" + config.Name}
	m.log = cmp.Or(hosting.Logger, slog.Default()).With("server", m.id)
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.lease.reached = wait.NewSignal()
	m.started, m.roster, m.claims = make(chan struct{}), newRoster(m), newClaims(m)
	if err := m.connect(); err != nil {
		m.Close()
		return nil, fmt.Errorf("cluster: %w", err)
	}
	return m, nil
}

func (m *Member) connect() (err error) {
	if m.config.NATS == "" {
		if m.embedded, err = natsd.Start("", 0); err != nil {
			return err
		}
		m.config.NATS = m.embedded.URL()
	}
	logErrors := nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		if !errors.Is(err, nats.ErrConsumerNotActive) { // the roster restarts its own watch
			m.log.Warn("NATS reports a fault", "error", err)
		}
	})
	options := append([]nats.Option{logErrors}, m.config.natsOptions(m.id)...)
	if m.conn, err = nats.Connect(m.config.NATS, options...); err != nil {
		return fmt.Errorf("connecting to NATS: %w", err)
	}
	if m.config.Replicas == 0 && m.conn.ConnectedClusterName() != "" && strings.Count(m.config.NATS, ",") >= 2 {
		m.config.Replicas = 3
	}
	m.config.Replicas = cmp.Or(m.config.Replicas, 1)
	if m.js, err = jetstream.New(m.conn); err != nil {
		return err
	}
	return m.retry("opening the bucket "+m.prefix, func(ctx context.Context) (err error) {
		m.store, err = openStore(ctx, m.js, m.prefix, m.config.Replicas)
		return err
	})
}

// retry tries a step of the start until it works, fails for good, or has had startTimeout.
func (m *Member) retry(doing string, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(m.ctx, startTimeout)
	defer cancel()
	for {
		err := try(ctx)
		if err == nil {
			return nil
		}
		wait.Sleep(ctx, reconnectWait)
		if ctx.Err() != nil || isPermanent(err) {
			return fmt.Errorf("%s, which needs NATS 2.11 or later with JetStream: %w", doing, err)
		}
	}
}

func isPermanent(err error) bool {
	const notClustered jetstream.ErrorCode = 10074
	refused, ok := errors.AsType[*jetstream.APIError](err)
	return ok && refused.ErrorCode == notClustered || errors.Is(err, jetstream.ErrLimitMarkerTTLNotSupported) ||
		errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount)
}

// start binds the sockets, sends every join to route, and registers. With a nil open, no rooms open on demand.
// If it fails, it closes the Member.
func (m *Member) start(route router, open func(string) (host.Room, error), hosting host.Config) (err error) {
	defer func() {
		if err != nil {
			m.Close()
			err = fmt.Errorf("cluster: %w", err)
		}
	}()
	hosting.Logger = m.log
	m.router, m.fleet.URL, m.fleet.Route = route, m.config.URL, m.serveJoin
	rooms.SetFleet(&hosting, &m.fleet)
	if m.Rooms, err = host.ListenRooms(open, hosting); err != nil {
		return errors.Unwrap(err) // without the prefix "host: "
	}
	if _, err := m.conn.Subscribe(m.joinSubject(m.id), func(msg *nats.Msg) { go m.serveForwarded(msg) }); err != nil {
		return err
	}
	if err := m.retry("registering", m.renew); err != nil {
		return err
	}
	m.tasks.Go(m.renewLoop)
	m.tasks.Go(m.leaveDeadNodes)
	m.tasks.Go(m.roster.watchLoop)
	m.tasks.Go(m.roster.evictLoop)
	m.tasks.Go(m.claims.reconcileLoop)
	listed := func(ctx context.Context) error { return wait.For(ctx, m.roster.listed) }
	if err := m.retry("listing the servers", listed); err != nil {
		return err
	}
	close(m.started)
	return nil
}

// ID returns the name that this run of the server has in the fleet.
func (m *Member) ID() string { return m.id }

// NATSURL returns Config.NATS, or the URL of the embedded server, which others on this computer can join through.
func (m *Member) NATSURL() string { return m.config.NATS }

// Servers returns those of the fleet, this one included, by ID and as they last reported. While NATS is down the list
// stays as it was. Any goroutine may call it.
func (m *Member) Servers() []MemberInfo { return m.roster.servers() }

// Run is [host.Rooms.Run], and then leaves the fleet.
func (m *Member) Run(ctx context.Context) error {
	defer m.Close()
	return m.Rooms.Run(ctx)
}

// Close is [host.Rooms.Close], and then leaves the fleet, so that the rooms can open elsewhere at once.
func (m *Member) Close() (err error) {
	m.closeOnce.Do(func() {
		if m.Rooms != nil {
			err = m.Rooms.Close()
		}
		m.cancel()
		m.tasks.Wait()
		if m.Rooms != nil {
			m.deregister()
		}
		if m.conn != nil {
			m.conn.Close()
		}
		if m.embedded != nil {
			err = errors.Join(err, m.embedded.Close())
		}
	})
	return err
}
