package nettest

import (
	"cmp"
	"container/heap"
	"math/rand/v2"
	"time"

	"github.com/afterimage/afterimage/internal/rooms"
)

var epoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// A simulation is the virtual clock of a Network or a Match. It runs ticks and frames in the order of their times.
type simulation struct {
	profile   Profile
	random    *rand.Rand
	tickRate  rooms.TickRate
	frameTime time.Duration

	now   time.Time
	ticks int64 // run or dropped
	// tickTime is how long a tick takes, and busyUntil when the server can begin the next.
	tickTime  time.Duration
	busyUntil time.Time
	clients   frameHeap
	joins     int
}

func newSimulation(config Config, tickRate int) simulation {
	return simulation{
		profile: config.Profile, random: rand.New(rand.NewPCG(config.Seed, 0)), now: epoch,
		tickRate: rooms.TickRate(tickRate), frameTime: time.Second / time.Duration(cmp.Or(max(config.FrameRate, 0), 60)),
	}
}

// Now returns the virtual time.
func (s *simulation) Now() time.Time { return s.now }

// Stall freezes the server for a while, as a starved process is. Like host.Pacer, it then runs the ticks of the last
// quarter second back to back, and drops those before.
func (s *simulation) Stall(d time.Duration) { s.busyUntil = later(s.busyUntil, s.now).Add(max(d, 0)) }

// SetTickTime has each tick take a while. Its packets leave at its end, and if that is after the next is due, the
// server overruns.
func (s *simulation) SetTickTime(d time.Duration) { s.tickTime = max(d, 0) }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (s *simulation) nextTick() time.Time {
	return later(epoch.Add(s.tickRate.Due(s.ticks+1)), s.busyUntil)
}

// run lets time pass. It tells failed of each client whose update fails, and updates that client no more.
func (s *simulation) run(d time.Duration, tick func(), failed func(error)) {
	for end := s.now.Add(d); ; {
		next, client := s.nextTick(), (*endpoint)(nil)
		if len(s.clients) > 0 && s.clients[0].due.Before(next) {
			next, client = s.clients[0].due, s.clients[0]
		}
		if next.After(end) {
			s.now = end
			return
		}
		s.now = next
		if client == nil {
			s.ticks = max(s.ticks+1, s.tickRate.TickAt(next.Sub(epoch)-rooms.MaxCatchUp))
			s.busyUntil = next
			tick()
			s.busyUntil = s.busyUntil.Add(s.tickTime)
			continue
		}
		client.Freeze(client.frameTime)
		if client.err = client.update(client.localTime(next)); client.err != nil {
			heap.Remove(&s.clients, client.index)
			failed(client.err)
		} else if *client.onFrame != nil {
			(*client.onFrame)()
		}
	}
}

// schedule starts a client's frames. onFrame is a pointer because a game may replace the function at any time.
func (s *simulation) schedule(e *endpoint, update func(time.Time) error, onFrame *func()) {
	s.joins++
	e.update, e.onFrame, e.number = update, onFrame, s.joins
	heap.Push(&s.clients, e)
}

// A frameHeap orders the running clients by their next frames, so that finding the first does not go over them all.
type frameHeap []*endpoint

func (h frameHeap) Len() int { return len(h) }

func (h frameHeap) Less(i, j int) bool {
	return cmp.Or(h[i].due.Compare(h[j].due), h[i].number-h[j].number) < 0
}

func (h frameHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *frameHeap) Push(e any) { e.(*endpoint).index, *h = len(*h), append(*h, e.(*endpoint)) }

func (h *frameHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil // no caller wants it
}
