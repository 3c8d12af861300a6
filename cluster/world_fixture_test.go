//go:build unix

package cluster_test

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cluster"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/cluster/natsd"
	"github.com/afterimage/afterimage/internal/tools/procs"
	"github.com/afterimage/afterimage/transport"
)

// The world is three strips. A beacon in each counts the ticks, so that a player can tell when its picture stalls.
type (
	hopper struct {
		Pos    geom.Vec3 `net:"position,step=0.01"`
		number int
		hops   int
		region int
	}
	beacon struct {
		Pos  geom.Vec3 `net:"position,step=0.01"`
		Tick float64   `net:"step=0.01"`
	}
	runner struct {
		Pos    geom.Vec3 `net:"position,step=0.01"`
		Region int8
	}
	lever struct{ X int8 }
)

const strips, stripWidth = 3, 20

var (
	strip   = afterimage.NewSchema("strips", 20)
	hoppers = afterimage.Entities[hopper](strip, afterimage.EntityConfig{Private: true})
	beacons = afterimage.Entities[beacon](strip)
	runners = afterimage.Entities[runner](strip, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	levers  = afterimage.Inputs[lever](strip)
	stripes = cluster.WorldConfig{
		Borders: cluster.Borders{X: []float32{stripWidth, 2 * stripWidth}},
		Server:  afterimage.ServerConfig{ViewRadius: 100, Workers: 1}, Margin: 8,
	}
)

func init() { roles["strips"] = serveStrips }

func sprint(step *afterimage.Step, _ afterimage.Entity, r *runner, in lever) {
	r.Pos.X += float32(float32(in.X) * step.Dt)
}

// serveStrips takes the URL of NATS, the lease and the number of hoppers. It prints each tick that it runs and each
// hopper that comes in. It is told "hop", "rest", or the name of a census to take.
func serveStrips(ctx context.Context, args []string, told <-chan string) error {
	lease, _ := time.ParseDuration(args[1])
	count, _ := strconv.Atoi(args[2])
	var order atomic.Pointer[string]
	order.Store(new("rest"))
	go func() {
		for line := range told {
			order.Store(&line)
		}
	}()
	slow, err := newRelay()
	if err != nil {
		return err
	}
	hosting := host.Config{
		Addr: "127.0.0.1:0", PublicAddrs: []netip.AddrPort{slow.addr()}, Transports: []transport.Kind{transport.UDP},
		Logger: slog.New(slog.NewTextHandler(os.Stderr, nil)),
	}
	world, err := cluster.ListenWorld(strip, func(r *cluster.Region) (func(*afterimage.Step), error) {
		return openStrip(r, count, &order), nil
	}, stripes, hosting, cluster.Config{NATS: args[0], Lease: lease})
	if err != nil {
		return err
	}
	go slow.run(world.UDPAddr())
	fmt.Println("url", world.URL())
	return world.Run(ctx)
}

func openStrip(r *cluster.Region, count int, order *atomic.Pointer[string]) func(*afterimage.Step) {
	server, here := r.Server(), r.Index()
	middle := func(region int) geom.Vec3 { return geom.Vec3{X: stripWidth * (float32(region) + 0.5)} }
	if r.Fresh() {
		beacons.Table(server).Spawn(beacon{Pos: middle(here)})
		for number := here; number < count; number += strips {
			hoppers.Table(server).Spawn(hopper{Pos: middle(here), number: number, region: here})
		}
	}
	return func(step *afterimage.Step) {
		fmt.Println("tick", here, r.Epoch(), step.Tick, time.Now().UnixNano())
		for peer := range server.Joined() {
			runners.Table(server).SpawnFor(peer, runner{Pos: middle(0)})
		}
		for e, value := range runners.Table(server).All() {
			sprint(step, e, value, levers.In(step).For(e).Value)
			value.Region = int8(here)
		}
		for _, b := range beacons.Table(server).All() {
			b.Tick = float64(step.Tick)
		}
		var census []string
		for _, h := range hoppers.Table(server).All() {
			if h.region != here {
				h.hops, h.region = h.hops+1, here
				fmt.Println("hop", h.number, h.hops)
			}
			if *order.Load() == "hop" && r.Contains(h.Pos) {
				h.Pos = middle(rand.IntN(strips))
			}
			if r.Contains(h.Pos) {
				census = append(census, fmt.Sprint(h.number, ":", h.hops))
			}
		}
		if name := *order.Load(); strings.HasPrefix(name, "census") {
			fmt.Println(name, here, step.Tick, strings.Join(census, " "))
		}
	}
}

// A testWorld runs each server in a process of its own.
type testWorld struct {
	t       *testing.T
	nats    *natsd.Server
	args    []string
	servers []*procs.Process
}

func newTestWorld(t *testing.T, servers int, lease time.Duration, hoppers int) *testWorld {
	skipIfShort(t)
	t.Parallel()
	nats, err := natsd.Start(t.TempDir(), 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(nats.Stop)
	w := &testWorld{t: t, nats: nats, args: []string{nats.URL(), lease.String(), strconv.Itoa(hoppers)}}
	for range servers {
		w.servers = append(w.servers, procs.Start(t, "strips", w.args...))
	}
	w.until("the regions are spread", func() bool {
		holders := map[*procs.Process]bool{}
		for region := range strips {
			last := w.lastTick(region)
			if holders[last.server] = true; time.Since(last.at) > lease/2 {
				return false
			}
		}
		return len(holders) == min(servers, strips)
	})
	return w
}

func (w *testWorld) until(what string, done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatal("gave up waiting until " + what)
		}
	}
}

func (w *testWorld) tell(order string) {
	for _, server := range w.servers {
		server.Tell(order)
	}
}

type ranTick struct {
	server      *procs.Process
	epoch, tick int64
	at          time.Time
}

func (w *testWorld) ticks(region int) (ticks []ranTick) {
	for _, server := range w.servers {
		for _, line := range server.Lines(fmt.Sprint("tick ", region, " ")) {
			ran, nanos := ranTick{server: server}, int64(0)
			if _, err := fmt.Sscan(line, &ran.epoch, &ran.tick, &nanos); err != nil {
				w.t.Fatal(err)
			}
			ran.at = time.Unix(0, nanos)
			ticks = append(ticks, ran)
		}
	}
	return ticks
}

func (w *testWorld) lastTick(region int) (last ranTick) {
	for _, ran := range w.ticks(region) {
		if ran.at.After(last.at) {
			last = ran
		}
	}
	return last
}

func (w *testWorld) hops() (lines []string) {
	for _, server := range w.servers {
		lines = append(lines, server.Lines("hop ")...)
	}
	return lines
}

// census stops the hoppers, and returns the hops of each once all are at rest. It fails if any is there twice.
func (w *testWorld) census(want int) (hops map[int]int) {
	w.t.Helper()
	name := fmt.Sprint("census", time.Now().UnixNano())
	w.tell(name)
	w.until(fmt.Sprint("there are ", want, " hoppers"), func() bool {
		byTick := map[string][]string{}
		for _, server := range w.servers {
			for _, line := range server.Lines(name + " ") {
				fields := strings.Fields(line)
				byTick[fields[1]] = append(byTick[fields[1]], fields[2:]...)
			}
		}
		for tick, entries := range byTick {
			hops = map[int]int{}
			for _, entry := range entries {
				var number, count int
				if _, err := fmt.Sscanf(entry, "%d:%d", &number, &count); err != nil {
					w.t.Fatalf("the census has %q: %v", entry, err)
				}
				if _, twice := hops[number]; twice {
					w.t.Fatalf("hopper %d is in two regions in tick %s", number, tick)
				}
				hops[number] = count
			}
			if len(hops) == want {
				return true
			}
		}
		return false
	})
	return hops
}

// A testRunner is a player with a real client.
type testRunner struct {
	*afterimage.Client
	t     *testing.T
	lever lever

	own           runner
	spawns        int
	interruptions int
	// longestStall is the longest time for which any beacon has not moved on.
	movedAt      map[afterimage.Entity]time.Time
	longestStall time.Duration
}

func (w *testWorld) join(server *procs.Process) *testRunner {
	w.t.Helper()
	p := &testRunner{t: w.t, movedAt: map[afterimage.Entity]time.Time{}}
	w.until("a player has joined", func() bool {
		dialer := connect.Dialer{HTTPClient: &http.Client{Transport: slowHTTP{}}}
		p.Client, _ = dialer.Dial(w.t.Context(), server.Await("url "), strip)
		return p.Client != nil
	})
	w.t.Cleanup(func() { p.Close() })
	afterimage.Predict(runners.View(p.Client), levers.Outbox(p.Client), sprint)
	p.until("it is in the first region, and sees every beacon", func() bool {
		return p.own.Pos.X > 0 && p.own.Region == 0 && beacons.View(p.Client).Len() == strips
	})
	return p
}

func (p *testRunner) until(what string, done func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Second / 60) {
		now := time.Now()
		levers.Outbox(p.Client).Set(p.lever)
		if err := p.Update(now); err != nil || now.After(deadline) {
			p.t.Fatalf("gave up waiting until %s: %v", what, err)
		}
		for _, own := range runners.View(p.Client).Owned() {
			p.own = *own
		}
		for range runners.View(p.Client).Spawned() {
			p.spawns++
		}
		if p.Interrupted() {
			p.interruptions++
		}
		for e := range beacons.View(p.Client).Moved() {
			if was, seen := p.movedAt[e]; seen {
				p.longestStall = max(p.longestStall, now.Sub(was))
			}
			p.movedAt[e] = now
		}
	}
}

func (p *testRunner) runTo(region int) {
	p.t.Helper()
	if p.lever.X = 12; region < int(p.own.Region) {
		p.lever.X = -12
	}
	middle := stripWidth * (float32(region) + 0.5)
	p.until(fmt.Sprint("it is in region ", region), func() bool {
		if (middle-p.own.Pos.X)*float32(p.lever.X) < 0 {
			p.lever.X = 0
		}
		return p.lever.X == 0 && int(p.own.Region) == region
	})
}
