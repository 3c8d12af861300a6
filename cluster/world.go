package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/cluster/ledger"
	"github.com/afterimage/afterimage/internal/cluster/partition"
	"github.com/afterimage/afterimage/internal/cluster/region"
	"github.com/afterimage/afterimage/internal/transport/wait"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// A World is one server's share in a world that is too large for one. Its regions come and go as servers do.
type World struct {
	member *Member
	schema *afterimage.Schema
	open   func(*Region) (func(*afterimage.Step), error)
	config WorldConfig
	// greeter answers the hellos of clients that wait for a region to come to this server.
	greeter *afterimage.Server
	builds  builds

	ledger  *ledger.Ledger
	servers atomic.Pointer[[]string]
	missed  atomic.Int64

	mu      sync.Mutex
	held    map[int]*heldRegion
	lobbies map[int]*lobby
	// failedAt says when each region last failed here. The ledger has been out of reach since cutOffAt, if that is set.
	failedAt map[int]time.Time
	cutOffAt time.Time
	cutOffBy error
	running  sync.WaitGroup
}

const (
	// surveyTime is how long a server that finds no other waits for them, since they may be reconnecting to NATS.
	surveyTime = time.Second
	// lastJoinsTime is how long a server that stops goes on routing the joins that it has begun.
	lastJoinsTime = 2 * time.Second
)

// wallClock is replaced by tests.
var wallClock = time.Now

// ListenWorld joins a fleet that runs one world, and starts to admit clients. Follow it with Run.
//
// open is called each time that this server takes a region, and returns its step. It should add the same rules in the
// same order everywhere, and fill the region if that is [Region.Fresh]. Each region runs on its own goroutine.
func ListenWorld(
	schema *afterimage.Schema, open func(*Region) (step func(*afterimage.Step), err error),
	world WorldConfig, hosting host.Config, config Config,
) (*World, error) {
	w := &World{
		schema: schema, open: open, config: world,
		held: map[int]*heldRegion{}, lobbies: map[int]*lobby{}, failedAt: map[int]time.Time{},
	}
	err := w.prepare()
	if err != nil {
		return nil, fmt.Errorf("cluster: %w", err)
	}
	if w.member, err = newMember(hosting, config); err != nil {
		return nil, err
	}
	if err := w.connect(); err != nil {
		w.member.Close()
		return nil, fmt.Errorf("cluster: %w", err)
	}
	w.member.build, w.member.fleet.Trouble = w.builds.name(), w.trouble
	if err := w.member.start(w.route, nil, hosting); err != nil {
		return nil, err
	}
	w.member.tasks.Go(w.extendLeases)
	return w, nil
}

func (w *World) prepare() (err error) {
	if w.open == nil {
		return errors.New("ListenWorld needs a function that opens regions")
	}
	if err := w.config.complete(); err != nil {
		return err
	}
	if w.greeter, err = afterimage.NewServer(w.schema, w.config.Server); err == nil {
		w.builds.own, err = region.Describe(w.greeter, reflect.TypeOf(w.config.PlayerData))
	}
	return err
}

func (w *World) connect() error {
	m := w.member
	config := ledger.Config{Prefix: m.prefix, Replicas: m.config.Replicas, Server: m.id, WallClock: wallClock, Log: m.log}
	if m.embedded == nil {
		config.Patience = surveyTime
	}
	err := m.retry("opening the stream "+m.prefix+"-world", func(ctx context.Context) (err error) {
		proposed := ledger.Spec{Start: wallClock().Round(0), TickRate: w.greeter.TickRate(), Borders: w.config.Borders.partition()}
		rand.Read(proposed.Key[:])
		w.ledger, err = ledger.Open(ctx, m.js, config, proposed)
		return err
	})
	if err == nil {
		err = w.checkSpec()
	}
	if err == nil {
		err = w.builds.serve(m)
	}
	return err
}

func (w *World) checkSpec() error {
	stored, borders := w.ledger.Spec(), w.config.Borders.partition()
	if !slices.EqualFunc(stored.Borders[:], borders[:], slices.Equal) || stored.TickRate != w.greeter.TickRate() {
		return fmt.Errorf("the world %q was made with the borders %v and %d ticks a second, which cannot change; "+
			"keep those, or start another under a new Config.Name", w.member.config.Name, stored.Borders, stored.TickRate)
	}
	return nil
}

func (w *World) borders() *partition.Map { return &w.ledger.Spec().Borders }

func (w *World) tickets() *region.Tickets {
	return &region.Tickets{Key: w.ledger.Spec().Key, Now: w.ledger.Now, Grace: unwrap.Server(w.greeter).ResumeGrace()}
}

// URL returns where players reach this server.
func (w *World) URL() string { return w.member.URL() }

// UDPAddr returns the bound UDP address.
func (w *World) UDPAddr() netip.AddrPort { return w.member.UDPAddr() }

// NATSURL is [Member.NATSURL].
func (w *World) NATSURL() string { return w.member.NATSURL() }

// Servers is [Member.Servers].
func (w *World) Servers() []MemberInfo { return w.member.Servers() }

// ServeHTTP is the join route, for host.Config.OwnHTTP.
func (w *World) ServeHTTP(to http.ResponseWriter, r *http.Request) { w.member.ServeHTTP(to, r) }

// MissedTicks counts those that this server's regions have skipped, to keep up. Any goroutine may call it.
func (w *World) MissedTicks() int64 { return w.missed.Load() }

// Close is for a World that will not Run. One that does run ends as if its server had failed.
func (w *World) Close() error { return w.member.Close() }

// Run takes this server's share of the regions and runs them, until ctx ends. It then moves each to
// another server, with its players, and leaves the fleet.
func (w *World) Run(ctx context.Context) error {
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	placing, failed := context.WithCancel(ctx)
	defer failed()
	var placeErr error
	go func() {
		defer stop()
		placeErr = w.place(placing)
		w.running.Wait()
		for until := time.Now().Add(lastJoinsTime); w.member.joins.Load() > 0 && time.Now().Before(until); {
			time.Sleep(routeInterval)
		}
	}()
	err := w.member.Run(serving)
	failed()
	<-serving.Done()
	return cmp.Or(placeErr, err)
}

func (w *World) heldRegion(index int) *heldRegion {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.held[index]
}

func (w *World) heldRegions() []*heldRegion {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.SortedFunc(maps.Values(w.held), func(a, b *heldRegion) int { return a.index - b.index })
}

// extendLeases keeps the regions playing while NATS has no leader.
func (w *World) extendLeases() {
	m := w.member
	for ; m.ctx.Err() == nil; wait.Sleep(m.ctx, ledger.Renewal(m.config.Lease)) {
		var holders []*ledger.Holder
		for _, h := range w.heldRegions() {
			holders = append(holders, h.holder)
		}
		if servers := slices.Collect(maps.Keys(m.roster.builds())); w.ledger.Extend(m.ctx, holders, servers) && len(servers) > 1 {
			m.lease.reached.Notify()
		}
	}
}
