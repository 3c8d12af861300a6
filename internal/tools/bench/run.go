package bench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
	"slices"
	"sync"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/files/trace"
	"github.com/afterimage/afterimage/internal/server/parallel"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

const (
	// maxViewers is how many clients decode and draw. The rest are headless, to keep a large run quick.
	maxViewers = 10
	// A join is over once the client has loaded, and at the latest after joinSeconds.
	joinSeconds   = 5
	settleSeconds = 120
)

// A plan is what differs between a benchmark and a replay.
type plan struct {
	schemeName           string
	clientCount, workers int
	first, last          int64 // the measured ticks
	// spread varies each client's round trip by up to this share either way.
	spread  float64
	timed   bool
	profile io.Writer
	readAs  *trace.Reading
	// onFrame, if set, sees each frame that shows a measured time.
	onFrame func(viewer) error
}

// A run warms up, measures, and then lets the clients settle on a scene that stands still.
type run struct {
	*Options
	plan
	scene    scene
	scheme   scheme
	entities *entityMap // held here so that it does not count as the server's heap
	clients  []*client
	pool     *parallel.Pool
	step     func(*afterimage.Step) // untimedStep, bound once so that a tick does not allocate

	// These are of the measured ticks.
	meter         meter
	before, after counters
	measured      tickStats
	missedTicks   int64

	// mu guards the scene, the viewers and what follows. Over UDP, clients have a goroutine of their own.
	mu       sync.Mutex
	tick     int64
	tickedAt time.Time
	score    score
}

// A client is one connection, and what runs at its far end.
type client struct {
	number   int
	phase    time.Duration // of its frames
	up, down *netsim.Link
	conn     bufferedConn
	update   updateFunc
	viewer   viewer // nil if it is headless
}

func newRun(o *Options, truth scene, p plan) *run {
	r := &run{Options: o, plan: p, scene: truth, pool: parallel.New(p.workers)}
	r.meter.workers, r.meter.shared = p.workers, o.Transport == "udp"
	r.score.lastDrawn = make([]int64, truth.size())
	r.step = r.untimedStep
	random := rand.New(rand.NewPCG(o.Seed, 0))
	for number := range p.clientCount {
		own, _ := o.network(number) // the options have been checked
		own.RoundTrip = time.Duration(float64(own.RoundTrip) * (1 + p.spread*(2*random.Float64()-1)))
		r.clients = append(r.clients, &client{
			number: number, phase: time.Duration(1 + random.Int64N(int64(time.Second/frameRate)-1)),
			up: netsim.NewLink(own, random.Uint64()), down: netsim.NewLink(own, random.Uint64()),
		})
	}
	return r
}

func (r *run) execute(ctx context.Context) (*Result, error) {
	drive := r.runSimulated
	if r.Transport == "udp" {
		drive = r.runUDP
	}
	defer r.stopProfile()
	if err := drive(ctx); err != nil {
		return nil, err
	}
	return r.report(), nil
}

// releaseServer drops the clients and their audits, and then returns how much heap goes with the server. The links,
// the connections and the scene stay. The server keeps its buffers while it settles, so this is its steady state.
func (r *run) releaseServer() int64 {
	defer runtime.KeepAlive(r)
	r.scheme.dropViewers()
	for _, c := range r.clients {
		c.update, c.viewer = nil, nil
	}
	before := liveHeap()
	r.scheme = nil
	return max(before-liveHeap(), 0)
}

func (r *run) join(c *client, open opener) (err error) {
	if c.number >= maxViewers {
		c.update, err = r.scheme.newHeadless(c.number, open)
	} else if c.viewer, err = r.scheme.newViewer(c.number, open); err == nil {
		c.update = c.viewer.Update
	}
	return err
}

func (r *run) admit(c *client, conn afterimage.Conn) {
	c.conn.inner = conn
	r.scheme.Accept(&c.conn, c.number)
}

func (r *run) viewers() []*client { return r.clients[:min(maxViewers, len(r.clients))] }

// serverTick runs one tick, and reports whether the run is over.
func (r *run) serverTick(now time.Time) (done bool, err error) {
	r.mu.Lock()
	r.tick, r.tickedAt = r.tick+1, now
	r.mu.Unlock()
	switch r.tick {
	case r.first:
		r.before, r.meter.on = r.count(), r.timed
		if r.profile != nil {
			if err := pprof.StartCPUProfile(r.profile); err != nil {
				return false, err
			}
		}
	case r.last + 1:
		r.after = r.count() // at the same point of a tick as r.before, so that as much has been decoded
	}

	r.eachConn((*bufferedConn).fill)
	r.meter.start()
	r.scheme.Tick(now, r.step)
	r.meter.stop()
	r.eachConn(func(c *bufferedConn) { c.flush(float64(r.Budget) / float64(r.Rate)) })
	stats, err := r.scheme.afterTick()
	if err != nil {
		return false, err
	}

	if r.tick >= r.first && r.tick <= r.last {
		r.measured.inView += stats.inView
		r.measured.longestWait, r.measured.faults = max(r.measured.longestWait, stats.longestWait), stats.faults
	}
	if r.tick == r.last {
		r.meter.on = false
		r.stopProfile()
	}
	if r.Watch != nil {
		r.Watch(r.tick, r.last)
	}
	return r.settled(), nil
}

func (r *run) eachConn(f func(*bufferedConn)) {
	const batch = 64
	r.pool.Run(len(r.clients), batch, func(_, from, to int) {
		for _, c := range r.clients[from:to] {
			f(&c.conn)
		}
	})
}

func (r *run) untimedStep(*afterimage.Step) {
	r.meter.stop()
	r.mu.Lock()
	r.scene.advance(r.tick)
	r.scheme.updateWorld()
	r.mu.Unlock()
	r.meter.start()
}

func (r *run) stopProfile() {
	if r.profile != nil {
		pprof.StopCPUProfile()
	}
}

func (r *run) settled() bool {
	// It takes the server two still ticks to tell that all is at rest.
	if r.tick < r.last+2 {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	busy := slices.ContainsFunc(r.viewers(), func(c *client) bool {
		return c.viewer.RenderTime() < float64(r.last) || !c.viewer.quiet()
	})
	return !busy || r.tick > r.last+settleSeconds*int64(r.Rate)
}

// inFrameOrder returns the clients in the order in which their frames fall.
func (r *run) inFrameOrder() []*client {
	byPhase := func(a, b *client) int { return cmp.Compare(a.phase, b.phase) }
	return slices.SortedStableFunc(slices.Values(r.clients), byPhase)
}

func (r *run) frame(c *client, now time.Time) error {
	if c.viewer != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
	}
	if err := c.update(now); err != nil {
		return fmt.Errorf("client %d: %w", c.number, err)
	}
	if c.viewer == nil {
		return nil
	}
	shown := c.viewer.RenderTime()
	if shown < float64(r.first) || shown > float64(r.last) {
		return nil
	}
	if !r.scene.covers(shown) {
		return fmt.Errorf("client %d shows tick %.0f at tick %d, too far off to be measured", c.number, shown, r.tick)
	}
	if c.viewer.Loaded() || shown > float64(joinSeconds*r.Rate) {
		present := float64(r.tick) + now.Sub(r.tickedAt).Seconds()*float64(r.Rate)
		r.score.addFrame(r.scene, c.number, c.viewer, present)
	}
	if r.onFrame != nil {
		return r.onFrame(c.viewer)
	}
	return nil
}

// timeOf returns when the nth tick or frame is due.
func timeOf(start time.Time, n int64, rate int) time.Time {
	return start.Add(time.Duration(n) * time.Second / time.Duration(rate))
}
