// Package feed builds one client's packets. Each frame it settles acknowledgements, follows the view, chooses what is
// worth sending, and writes it. All that it remembers of an entity is a few frame numbers.
package feed

import (
	"time"

	"github.com/afterimage/afterimage/internal/clock"
	"github.com/afterimage/afterimage/internal/codec"
	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/interest"
	"github.com/afterimage/afterimage/internal/link"
	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/schedule"
	"github.com/afterimage/afterimage/internal/wire"
	"github.com/afterimage/afterimage/internal/world"
)

// A Source is what all of a server's feeds draw on. It must not change while they send.
type Source struct {
	World       *world.World
	Index       *interest.Index
	Policy      schedule.Policy
	Cadence     clock.Cadence
	MaxDatagram int
	// RoundRobin ranks by waiting time alone, as a baseline to measure priorities against.
	RoundRobin bool
	// Identify is set in a region. It gives an entity's identity for one observer.
	Identify func(observer, entity uint64) uint64

	Frame int64
	Now   time.Time

	shared shared
}

// A Worker is the scratch space and the record cache of one goroutine. What it holds never alters a packet.
type Worker struct {
	*Source
	// Soon is for memory that the work in hand needs, and Later for that of the feeds or entities after it.
	Soon, Later prefetch.List

	glance      interest.Glance
	critic      schedule.Critic
	coder       codec.Coder
	basis       codec.Basis
	squad       *squad
	writer      wire.Writer
	cache       cache
	largestView int
	upcoming    upcoming

	// What the next frame's Plan goes by: entities that changed, and slots that could share, by the age of their basis.
	moving int
	demand [maxSharedAge + 1]int

	// settled entities had news in the last frame, and will not be captured in the next.
	settled []int32
	// orders are placed in this frame, while any worker may read lastOrders.
	orders, lastOrders []order

	// The rest is about the client in hand.
	line       line
	sharedCost int
	plans      []plan  // by group
	pickOf     []int32 // by slot
	picks      []pick
	ranked     []rank
	words      []entropy.Word // of this client's own records
	row        []int32
	blobs      [][]byte
	packed     []byte
	names      []uint32
}

// NewWorker returns a Worker for a Source.
func NewWorker(source *Source) *Worker {
	return &Worker{Source: source, squad: newSquad(source), words: make([]entropy.Word, 0, 256)}
}

// A Sink takes a client's datagrams.
type Sink interface{ Send(payload []byte) }

// A Feed is the server's state for one client.
type Feed struct {
	interest.Observer
	Tolerance schedule.Tolerance
	Budget    link.Budget
	BytesSent int64
	// Status is for the caller to fill in, but for what the feed itself measures.
	Status wire.Status

	relevance map[uint64]float32 // by entity ID

	slots     []slot
	details   []details
	groups    []group
	cohort    cohort
	receipt   receipt
	lastFrame int64
	byRhythm  bool
	free      []int32
	inView    int
	departing departures
	// loading counts the entities of the first frame that the client does not have yet.
	loading    int
	firstFrame int64

	sender     link.Sender[note]
	ack        link.Ack
	ackSeq     int64
	ackedAt    time.Time
	arrived    []*note // those that the Ack in hand acknowledges
	fewArrived [4]*note

	streams link.Streams
	// streamCredit is the streams' share of the budget, in bytes, while entities also want it.
	streamCredit int
	transferred  func(tag uint64)

	posted      []*Letter
	postedBytes int
	loose       [][]byte
	looseLead   int // bytes by which loose letters are ahead of segments
	mailAck     []byte
	predicted   []int // slots
	regranted   []uint64

	lastSent  time.Time
	wantsMore bool
	probe     []byte
}

// New returns the feed of a client that has nothing yet.
func New(channels int) *Feed {
	f := &Feed{departing: newDepartures()}
	f.streams.Out = make([]link.OutStream, wire.FirstChannel+channels)
	f.arrived = f.fewArrived[:0]
	f.transferred = f.onTransferred
	f.sender.Start(note{model: wire.NewModel()})
	return f
}

// Path returns what is known of the way to the client.
func (f *Feed) Path() *link.Path { return &f.sender.Path }

// InView returns how many entities the client sees.
func (f *Feed) InView() int { return f.inView }

// Send builds and sends the client's packets for the Source's frame. It must be called for every frame.
func (f *Feed) Send(w *Worker, to Sink) {
	w.cache.begin(w.Frame, w.World.Capacity())
	w.words = w.words[:0]
	f.peek(w)
	w.lookAhead()
	f.applyAck(w)
	f.prefetchShared(w)
	f.follow(w)
	w.Later.Continue(3)
	f.address(w)
	f.forcePredicted()

	interval := w.Cadence.Duration(float64(w.Cadence.Tick(w.Frame+1) - w.Cadence.Tick(w.Frame)))
	f.Budget.Refill(f.Path(), f.sender.InFlight(), w.Now, interval, f.wantsMore)
	allowance := f.Budget.Allowance()
	if f.sender.Room() <= 1 {
		allowance = 0
	}
	f.choose(w)
	w.Later.Continue(2)
	f.countPredicted(w)
	f.fit(w, allowance-f.reserveForStreams(allowance, interval))
	w.Later.Continue(1)
	f.write(w, to, allowance)
	f.placeOrders(w)
	f.endFrame(w)
}
