package snapshot

import (
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/history"
	"github.com/afterimage/afterimage/internal/server/interest"
	"github.com/afterimage/afterimage/internal/server/overload"
)

// A Sink takes a client's datagrams.
type Sink interface{ Send(payload []byte) }

// A Sender is the server's state for one client. All that it remembers of an entity is a few frame numbers.
type Sender struct {
	interest.Observer
	Tolerance Tolerance
	Budget    link.Budget
	BytesSent int64
	// Overflowed is set once a reliable Multicast has found the queue full.
	Overflowed bool
	// MaxSlots bounds the view. Full says that it left something out in the last frame.
	MaxSlots int
	Full     bool
	// Status is for the caller to fill in, but for what the Sender itself measures.
	Status wire.Status
	// Deliveries is nil until the client has sent an input.
	Deliveries *history.Deliveries

	relevance map[uint64]float32 // by entity ID

	slots    []slot
	details  []details
	subjects []subject // by slot, in whole groups
	groups   []group
	free     []int32
	inView   int
	// worstAdmitted bounds the remoteness of what may enter a Full view.
	worstAdmitted float32
	// lastFrame is the last that was not skipped, and lastGap the frames from the one before. seenFrame is the last of all.
	lastFrame, seenFrame int64
	lastGap              uint16
	deferring            bool // some slot may be deferred
	byPeriod             bool
	// loading counts the entities of the first frame that the client does not have yet.
	loading    int
	firstFrame int64

	refs    []refs // by slot, as far as any has needed them
	targets targetFilter

	packets link.Sender[packetMeta]
	// acked is the full frames of the packets that the client is known to have, and basisFrame the newest of any kind.
	acked      wire.Acked
	basisFrame int64
	ack        link.Ack
	ackSeq     int64
	ackedAt    time.Time

	streams link.Streams
	// streamCredit is the streams' share of the budget, in bytes, while entities also want it.
	streamCredit int
	transferred  func(tag uint64)

	queue      []queueEntry
	newest     map[topic]int // indexes of queue
	queueBytes int
	backlogs   []backlog
	// MessagesDropped counts the unreliable messages that found no room.
	MessagesDropped int64
	unreliable      [][]byte
	unreliableLead  int // bytes by which unreliable messages are ahead of segments
	messageAck      []byte
	regranted       []uint64
	order           order
	receipts        map[int]receiptSpan // by slot

	repeatBudget repeatBudget
	missed       *Missed
	ended        *endedFields

	lastSent  time.Time
	wantsMore bool
	probe     []byte
}

// NewSender returns the Sender of a client that has nothing yet.
func NewSender(source *Source, streams int, firstSeq int64) *Sender {
	s := &Sender{streams: link.NewStreams(streams, firstSeq), Status: wire.Status{Round: uint8(firstSeq)}}
	s.transferred, s.MaxSlots = s.onTransferred, wire.LiveSlots
	s.packets.Pool = &source.metas
	s.packets.Start(firstSeq, packetMeta{model: wire.NewModel()})
	return s
}

// Path returns what is known of the way to the client.
func (s *Sender) Path() *link.Path { return &s.packets.Path }

// InView returns how many entities the client sees.
func (s *Sender) InView() int { return s.inView }

// NewRound starts the wait for Loaded again.
func (s *Sender) NewRound() { s.firstFrame, s.Status.Round = 0, s.Status.Round+1 }

// Send builds and sends the client's packets for the Source's frame. It must be called for every frame.
func (s *Sender) Send(w *Worker, to Sink) {
	skipped := w.Shed.Frame == overload.Skipped
	if w.Frame != s.seenFrame+1 {
		s.noteSkippedFrames(w)
	}
	s.prefetchCrossings(w)
	if !skipped {
		s.applyAck()
	}
	w.Prefetch.Continue(3)
	s.updateSlots(w)
	w.Prefetch.Continue(2)
	s.gatherChanges(w)
	if w.Shed.Level > 0 || s.deferring {
		s.deferChanges(w)
	}
	if !skipped {
		s.prefetchArrivals(w)
	}
	s.flushMessages(w)
	s.sendReceipts(w)
	s.seenFrame = w.Frame
	if skipped {
		return
	}
	s.forcePredicted()

	next := w.Frame + int64(max(w.Shed.Period, 1))
	interval := w.Cadence.Duration(float64(w.Cadence.Tick(next) - w.Cadence.Tick(w.Frame)))
	allowance := s.refill(w, interval)
	s.selectDue(w)
	s.countPredicted(w)
	cost := s.fit(w, allowance-s.reserveForStreams(allowance, interval)+s.overdraft(w, allowance, interval))
	s.write(w, to, cost, allowance)
	gap := uint16(w.Frame - s.lastFrame)
	s.commit(w)
	s.lastGap = gap
}
