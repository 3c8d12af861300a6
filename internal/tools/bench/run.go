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
	"github.com/afterimage/afterimage/internal/server/parallel"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

const (
	viewers = 10
	// A join is over once the client has loaded, and at the latest after joinSeconds.
	joinSeconds   = 5
	settleSeconds = 120
)

// A plan is what differs between a benchmark and a replay.
type plan struct {
	clients, workers int
	first, last      int64 // the measured ticks
	// spread varies each client's round trip by up to this share either way.
	spread  float64
	timed   bool
	profile io.Writer
	// onFrame, if set, sees each frame that shows a measured time.
	onFrame func(viewer) error
}

// A run warms up, measures, and then lets the clients settle on a scene that stands still.
type run struct {
	*Options
	plan
	scene  scene
	scheme scheme
	roster *roster // held here so that it is not weighed as part of the server
	seats  []*seat

	meter meter
	crew  *parallel.Pool
	step  func(*afterimage.Step)
	books books

	// mu guards the scene, the viewers and what follows. Over sockets, clients have a goroutine of their own.
	mu       sync.Mutex
	tick     int64
	tickedAt time.Time
	score    score
}

// A seat is one client and its connection.
type seat struct {
	number   int
	phase    time.Duration // of its frames
	up, down *netsim.Link
	mailbox  mailbox
	client   updater
	viewer   viewer // the same as client, if it draws
}

func newRun(o *Options, truth scene, p plan) *run {
	r := &run{Options: o, plan: p, scene: truth, crew: parallel.New(p.workers)}
	r.meter.workers, r.meter.shared = p.workers, o.Transport == "udp"
	r.score.drawnIn = make([]int64, truth.size())
	r.step = r.playUntimed
	random := rand.New(rand.NewPCG(o.Seed, 0))
	for number := range p.clients {
		own, _ := o.network(number) // the options have been checked
		own.RoundTrip = time.Duration(float64(own.RoundTrip) * (1 + p.spread*(2*random.Float64()-1)))
		r.seats = append(r.seats, &seat{
			number: number, phase: time.Duration(1 + random.Int64N(int64(time.Second/frameRate)-1)),
			up: netsim.NewLink(own, random.Uint64()), down: netsim.NewLink(own, random.Uint64()),
		})
	}
	return r
}

func (r *run) execute(ctx context.Context) (*Result, error) {
	drive := r.simulate
	if r.Transport == "udp" {
		drive = r.overSockets
	}
	defer r.stopProfile()
	if err := drive(ctx); err != nil {
		return nil, err
	}
	result := r.result(true)
	if r.timed {
		result.ServerHeapMiB = rounded(float64(r.weighServer()) / (1 << 20))
	}
	return result, nil
}

// weighServer drops the clients and their audits, and then sees how much heap goes with the server. The links, the
// mailboxes and the scene stay. The server keeps its buffers while it settles, so this is its steady state.
func (r *run) weighServer() int64 {
	defer runtime.KeepAlive(r)
	r.scheme.dropViewers()
	for _, s := range r.seats {
		s.client, s.viewer = nil, nil
	}
	return weigh(func() { r.scheme = nil })
}

func (r *run) join(s *seat, open opener) (err error) {
	if s.number < viewers {
		s.viewer, err = r.scheme.newViewer(s.number, open)
		s.client = s.viewer
	} else {
		s.client, err = r.scheme.newIdler(open)
	}
	return err
}

func (r *run) admit(s *seat, conn afterimage.Conn) {
	s.mailbox.conn = conn
	r.scheme.Accept(&s.mailbox, s.number)
}

func (r *run) viewing() []*seat { return r.seats[:min(viewers, len(r.seats))] }

// serve runs one tick, and reports whether the run is over.
func (r *run) serve(now time.Time) (done bool, err error) {
	r.mu.Lock()
	r.tick, r.tickedAt = r.tick+1, now
	r.mu.Unlock()
	switch r.tick {
	case r.first:
		if err := r.beginMeasuring(); err != nil {
			return false, err
		}
	case r.last + 1:
		r.books.closing = r.totals() // at the same point of a tick as the opening, so that as much has been decoded
	}

	r.eachMailbox((*mailbox).collect)
	r.meter.start()
	r.scheme.Tick(now, r.step)
	r.meter.stop()
	r.eachMailbox(func(m *mailbox) { m.dispatch(float64(r.Budget) / float64(r.Rate)) })
	census, err := r.scheme.survey()
	if err != nil {
		return false, err
	}

	if r.tick >= r.first && r.tick <= r.last {
		r.books.enter(census, r.totals())
	}
	if r.tick == r.last {
		r.meter.on = false
		r.stopProfile()
	}
	if r.Watch != nil {
		r.Watch(Progress{r.tick, r.last})
	}
	return r.settled(), nil
}

func (r *run) eachMailbox(f func(*mailbox)) {
	const batch = 64
	r.crew.Run(len(r.seats), batch, func(_, from, to int) {
		for _, s := range r.seats[from:to] {
			f(&s.mailbox)
		}
	})
}

func (r *run) playUntimed(*afterimage.Step) {
	r.meter.stop()
	r.mu.Lock()
	r.scene.advance(r.tick)
	r.scheme.play()
	r.mu.Unlock()
	r.meter.start()
}

func (r *run) beginMeasuring() error {
	r.books.opening, r.meter.on = r.totals(), r.timed
	if r.profile != nil {
		return pprof.StartCPUProfile(r.profile)
	}
	return nil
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
	busy := slices.ContainsFunc(r.viewing(), func(s *seat) bool {
		return s.viewer.RenderTime() < float64(r.last) || !s.viewer.quiet()
	})
	return !busy || r.tick > r.last+settleSeconds*int64(r.Rate)
}

// inFrameOrder returns the seats in the order in which their frames fall.
func (r *run) inFrameOrder() []*seat {
	return slices.SortedStableFunc(slices.Values(r.seats), func(a, b *seat) int { return cmp.Compare(a.phase, b.phase) })
}

func (r *run) frame(s *seat, now time.Time) error {
	if s.viewer != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
	}
	if err := s.client.Update(now); err != nil {
		return fmt.Errorf("client %d: %w", s.number, err)
	}
	if s.viewer == nil {
		return nil
	}
	shown := s.viewer.RenderTime()
	if shown < float64(r.first) || shown > float64(r.last) {
		return nil
	}
	if !r.scene.remembers(shown) {
		return fmt.Errorf("client %d shows tick %.0f at tick %d, too far off to be measured", s.number, shown, r.tick)
	}
	if s.viewer.Loaded() || shown > float64(joinSeconds*r.Rate) {
		present := float64(r.tick) + now.Sub(r.tickedAt).Seconds()*float64(r.Rate)
		r.score.judge(r.scene, s.number, s.viewer, present)
	}
	if r.onFrame != nil {
		return r.onFrame(s.viewer)
	}
	return nil
}

func nth(start time.Time, n int64, rate int) time.Time {
	return start.Add(time.Duration(n) * time.Second / time.Duration(rate))
}
