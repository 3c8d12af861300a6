package snapshot

import (
	"time"

	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/codec"
	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/interest"
	"github.com/afterimage/afterimage/internal/server/overload"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A Source is what all of a server's Senders draw on. It must not change while they send.
type Source struct {
	World       *world.World
	Index       *interest.Index
	Policy      Policy
	Cadence     clock.Cadence
	MaxDatagram int
	// RoundRobin ranks by waiting time alone, as a baseline to measure priorities against.
	RoundRobin bool
	// Identify is set in a region. It gives an entity's identity for one observer.
	Identify func(observer, entity uint64) uint64

	// Multicasts go by entity ID, and last one frame.
	Multicasts     map[uint64][]Multicast
	MaxQueuedBytes int

	Frame int64
	Now   time.Time
	Shed  overload.Plan

	shared shared
	metas  link.Pool[packetMeta]
}

// A Worker is the scratch space and the caches of one goroutine.
type Worker struct {
	*Source
	// Prefetch lists memory that the worker will soon need.
	Prefetch prefetch.List

	cache      deltaCache
	intervals  intervalStore // of this frame's records
	errorCache table[errorEntry]

	batches, begun []*batch // the first by the Index of a layout
	unevenFrames   bool     // frames are not equally many ticks apart

	// aheadIntervals belong to the shared records that aheadLong lists.
	aheadIntervals intervalStore
	aheadLong      []int32
	// What PlanSharing goes by: entities that changed, and slots that could share, by how many full frames back their basis is.
	moving int
	demand [maxSharedAge + 1]int

	largestView int
	// usualCost is that of a record lately, from which to guess how many fit a budget.
	usualCost int

	// The rest is about the client in hand.
	delta     interest.ViewDelta
	departing departing
	needs     needs
	collected []Multicast
	// untranslated slots have just been shown, and can hold references.
	untranslated []int
	refused      []float32 // the remoteness of each entity that found no slot
	plans        []plan    // by group
	records      []record  // by slot
	misses       []request
	unsteady     []int32        // indexes of misses
	errors       []pictureError // by slot
	errorMisses  []errorRequest
	distances2   [64]float32 // of one group
	rankOf       []rank      // by slot
	ranks        []rank
	firstPacket  *packetMeta // of this frame, or nil
	writer       wire.Writer
	scratch      []entropy.Interval
	coder        codec.Coder
	row          []int32
	blobs        [][]byte
	restored     [][]byte // the blobs of a basis
	packed       []byte
	refs         []uint32
	encoder      entropy.Encoder
}

// NewWorker returns a Worker for a Source.
func NewWorker(source *Source) *Worker {
	return &Worker{Source: source, unevenFrames: source.Cadence.TickRate%source.Cadence.SendRate != 0}
}
