package cluster_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cluster"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// A pole counts its region's steps. Its cargo is only in checkpoints.
type pole struct {
	Pos   geom.Vec3 `net:"position,step=0.01"`
	Steps int32

	cargo []byte
}

var (
	poleGame = afterimage.NewSchema("poles", 20)
	poles    = afterimage.Entities[pole](poleGame)
)

// A localWorld has its servers in the test's own process.
type localWorld struct {
	*testFleet
	world   cluster.WorldConfig
	hosting host.Config
	cargo   int

	// No region opens while opening is locked.
	opening       sync.RWMutex
	freshOpenings atomic.Int64
	regions       [2]struct{ steps, epoch, cargo, holder atomic.Int64 }
	log           syncBuffer
}

type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

type localServer struct {
	*cluster.World
	stop func()
}

func newLocalWorld(t *testing.T, lease time.Duration) *localWorld {
	w := &localWorld{testFleet: newTestFleet(t, lease), world: twoRegions}
	t.Cleanup(func() { t.Log(&w.log) })
	return w
}

// serve starts a server, which is the holder of its regions under a number.
func (w *localWorld) serve(number int64, config cluster.Config) localServer {
	w.t.Helper()
	hosting := w.hosting
	hosting.Addr, hosting.Logger = "127.0.0.1:0", slog.New(slog.NewTextHandler(&w.log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	world, err := cluster.ListenWorld(poleGame, func(r *cluster.Region) (func(*afterimage.Step), error) {
		w.opening.RLock()
		defer w.opening.RUnlock()
		table, seen := poles.Table(r.Server()), &w.regions[r.Index()]
		if r.Fresh() {
			w.freshOpenings.Add(1)
			cargo := make([]byte, w.cargo)
			rand.Read(cargo)
			table.Spawn(pole{Pos: geom.Vec3{X: float32(4*r.Index() - 2)}, cargo: cargo})
		}
		return func(*afterimage.Step) {
			for peer := range r.Server().Joined() {
				peer.LookFrom(geom.Vec3{X: -1})
			}
			for _, p := range table.All() {
				p.Steps++
				seen.steps.Store(int64(p.Steps))
				seen.cargo.Store(int64(len(p.cargo)))
			}
			seen.epoch.Store(r.Epoch())
			seen.holder.Store(number)
		}, nil
	}, w.world, hosting, config)
	check(w.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- world.Run(ctx) }()
	s := localServer{world, sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			w.t.Error(err)
		}
	})}
	w.t.Cleanup(func() {
		world.Close()
		s.stop()
	})
	return s
}

// awaitSteps waits until both regions have run some more.
func (w *localWorld) awaitSteps(count int64) {
	w.t.Helper()
	want := [...]int64{w.regions[0].steps.Load() + count, w.regions[1].steps.Load() + count}
	waitUntil(w.t, "both regions play", func() bool { return w.regions[0].steps.Load() >= want[0] && w.regions[1].steps.Load() >= want[1] })
}

func (w *localWorld) behind(g *gate, options ...nats.Option) cluster.Config {
	return cluster.Config{NATS: g.url(), Lease: w.config.Lease, Options: options}
}

func (w *localWorld) newGate() *gate {
	return newGate(w.t, strings.TrimPrefix(w.nats.URL(), "nats://"))
}

func (w *localWorld) loseAllData() {
	w.nats.Stop()
	check(w.t, errors.Join(os.RemoveAll(w.dir), w.nats.Restart()))
}

func (s localServer) health(t *testing.T) string {
	reply, err := http.Get(s.URL() + "/health")
	check(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	check(t, err)
	return fmt.Sprint(reply.StatusCode, " ", string(body))
}

// A guest is a player of a localWorld.
type guest struct {
	*afterimage.Client
	t *testing.T
}

func (w *localWorld) join(url string) guest {
	w.t.Helper()
	client, err := connect.Dial(w.t.Context(), url, poleGame)
	check(w.t, err)
	w.t.Cleanup(func() { client.Close() })
	return guest{client, w.t}
}

func (g guest) until(what string, holds func() bool) {
	g.t.Helper()
	waitUntil(g.t, what, func() bool {
		check(g.t, g.Update(time.Now()))
		return holds()
	})
}

func (g guest) room() string {
	if status := unwrap.Client(g.Client).Replica().Region; status != nil {
		return status.Room
	}
	return ""
}
