package cluster

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/cluster/ledger"
	"github.com/afterimage/afterimage/internal/cluster/partition"
	"github.com/afterimage/afterimage/internal/cluster/region"
	"github.com/afterimage/afterimage/internal/rooms"
)

// A World is one server's share in a world that is too large for one. Its regions come and go as servers do.
type World struct {
	member *Member
	schema *afterimage.Schema
	open   func(*Region) (func(*afterimage.Step), error)
	config WorldConfig
	spec   worldSpec
	// build differs between servers whose clients could not move from one to the other.
	build string

	leases   *ledger.Leases
	servers  atomic.Pointer[[]string]
	missed   atomic.Int64
	failedAt sync.Map // when each region last failed here

	mu      sync.Mutex
	held    map[int]*heldRegion
	running sync.WaitGroup
}

// A worldSpec is what the first server of a world stores, and all later ones go by.
type worldSpec struct {
	Key region.Key `json:"key"`
	// Start is when tick 0 was due. Every region runs the same tick at the same time.
	Start    time.Time     `json:"start"`
	TickRate int           `json:"tickRate"`
	Borders  partition.Map `json:"borders"`
}

// ListenWorld joins a fleet that runs one world, and starts to admit clients. Follow it with Run.
//
// open is called each time that this server takes a region, and returns its step. It should add the same rules in the
// same order everywhere, and fill the region if that is [Region.Fresh]. Each region runs on its own goroutine.
func ListenWorld(
	schema *afterimage.Schema, open func(*Region) (step func(*afterimage.Step), err error),
	world WorldConfig, hosting host.Config, config Config,
) (*World, error) {
	w := &World{schema: schema, open: open, config: world, held: map[int]*heldRegion{}}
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
	if err := w.member.start(w.route, nil, hosting); err != nil {
		return nil, err
	}
	return w, nil
}

func (w *World) prepare() error {
	if w.open == nil {
		return errors.New("ListenWorld needs a function that opens regions")
	}
	if err := w.config.complete(); err != nil {
		return err
	}
	server, err := afterimage.NewServer(w.schema, w.config.Server)
	if err != nil {
		return err
	}
	defer server.Close("", nil)
	welcome, err := region.Describe(server)
	if err != nil {
		return err
	}
	w.build = fmt.Sprintf("%.8x", sha256.Sum256(welcome))
	w.spec = worldSpec{Start: time.Now().Round(0), TickRate: server.TickRate(), Borders: w.config.Borders.partition()}
	rand.Read(w.spec.Key[:])
	return nil
}

func (w *World) connect() error {
	m := w.member
	var records *ledger.Ledger
	var stored worldSpec
	err := m.retry("opening the stream "+m.prefix+"-world", func(ctx context.Context) (err error) {
		if records, err = ledger.Open(ctx, m.js, m.prefix, m.config.Replicas); err == nil {
			stored, err = ledger.LoadOrStore(ctx, records, w.spec)
		}
		return err
	})
	sameBorders := slices.EqualFunc(stored.Borders[:], w.spec.Borders[:], slices.Equal)
	switch {
	case err != nil:
		return err
	case !sameBorders || stored.TickRate != w.spec.TickRate:
		return fmt.Errorf("the world %q was made with the borders %v and %d ticks a second, which cannot change; "+
			"keep those, or start another under a new Config.Name", m.config.Name, stored.Borders, stored.TickRate)
	}
	w.spec = stored
	w.leases, err = records.WatchLeases(stored.Borders.Len())
	return err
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

// Run takes this server's share of the regions and runs them, until ctx ends. It then stores each, leaves it to
// another server, and leaves the fleet. Players follow their regions.
func (w *World) Run(ctx context.Context) error {
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	placing, failed := context.WithCancel(ctx)
	defer failed()
	go func() {
		defer stop()
		w.place(placing)
		w.releaseAll()
	}()
	err := w.member.Run(serving)
	failed()
	<-serving.Done()
	return err
}

func (w *World) heldRegion(index int) *heldRegion {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.held[index]
}

func (w *World) releaseAll() {
	w.mu.Lock()
	for _, h := range w.held {
		h.release()
	}
	w.mu.Unlock()
	w.running.Wait()
}

// route sends a join to the server that holds its region.
func (w *World) route(ctx context.Context, j *routedJoin) (route, error) {
	index, named := region.OfRoom(j.Room, w.spec.Borders.Len())
	if !named || !j.Resuming() && !j.forwarded {
		var err error
		if index, err = w.entrance(ctx, j); err != nil {
			return route{}, err
		}
	}
	held := w.heldRegion(index)
	if running := held.region(); running != nil {
		// A stalled region keeps its own players, but others may have a live one to go to.
		if !running.Stalled() || j.Resuming() && !region.IsTicket(j.Session) {
			return route{target: rooms.Target{Acceptor: running, Cork: &held.cork}}, nil
		}
	} else if lease, responsive := w.leases.Lease(index); responsive && lease.Server != w.member.id {
		return route{server: lease.Server, room: region.Room(index)}, nil
	}
	return route{}, rooms.Unavailablef(
		"that part of the world is between servers, or cut off from them; try again shortly")
}

// entrance returns the region in which a new player joins.
func (w *World) entrance(ctx context.Context, j *routedJoin) (int, error) {
	if w.config.Entrance != nil {
		data, err := j.authenticate(ctx)
		if err != nil {
			return 0, err
		}
		return w.spec.Borders.Find(pointOf(w.config.Entrance(data))), nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for index := range w.held {
		return index, nil
	}
	for index := range w.spec.Borders.Len() {
		if _, responsive := w.leases.Lease(index); responsive {
			return index, nil
		}
	}
	return 0, nil
}

// tickAt returns the last tick that was due by a time.
func (s *worldSpec) tickAt(t time.Time) int64 {
	return rooms.TickRate(s.TickRate).TickAt(max(t.Sub(s.Start), 0))
}

func (s *worldSpec) due(tick int64) time.Time {
	return s.Start.Add(rooms.TickRate(s.TickRate).Due(tick))
}
