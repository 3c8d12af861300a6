// Package server is the authoritative end: it admits peers, takes their inputs and messages, lets the game step, and
// sends each peer its part of the world. It holds values only by pointer, and entities by ID, so it serves Go types and
// types described at run time alike. The root package is its typed API, and has the contract of each method.
//
// It opens no socket, and reads a clock only to time its ticks; see overload. Start reading at BeginTick.
//
// The public Server, Peer, Table and Rule are defined over the types here, so these have no exported fields.
package server

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/registry"
	"github.com/afterimage/afterimage/internal/sealed"
	"github.com/afterimage/afterimage/internal/server/input"
	"github.com/afterimage/afterimage/internal/server/interest"
	"github.com/afterimage/afterimage/internal/server/overload"
	"github.com/afterimage/afterimage/internal/server/rewind"
	"github.com/afterimage/afterimage/internal/server/snapshot"
	"github.com/afterimage/afterimage/internal/server/world"
)

type hostable = sealed.Seal // it makes a host.Server

// A Server holds the true world and sends each peer its part.
type Server struct {
	hostable
	types   *registry.Types
	config  Config
	welcome []byte
	facade  any

	world    *world.World
	tables   []*Table
	rules    []anyRule
	step     clock.Step
	paused   bool
	pace     clock.Pace
	rewinder *rewind.Rewinder
	grants   map[uint64]*grant // by entity
	// These say whether a client may predict any type, and any entity of others.
	predicts, predictsOthers bool

	limits       uplink.Limits
	entry        input.Entry // scratch space
	inboxes      []message.Inbox[*Peer]
	handlers     []Handler
	touched      touchLog
	messagesSent uint64

	// now is the time of the tick under way. A Close from within a tick waits in closing until the tick has ended.
	now     time.Time
	ticking bool
	broken  bool // by a panic
	closing func()

	peers, joined, left []*Peer
	lingering           []*lingering
	lateOwners          []*Peer // had left already when this tick gave them an entity
	spectators          []*Peer
	peersByID           map[uint64]*Peer
	members             zoneMembers
	lastPeerID          uint64
	transfers           transfers

	// These are only in a region. departed are the players whose clients have yet to move.
	departed     []*Peer
	neighbours   Neighbours
	recent       recent
	region       int
	keepsSingles bool
	unjudged     []*grant
	warned       map[string]bool

	source   snapshot.Source
	pipeline pipeline
	overload *overload.Controller
	shedLog  shedLog
	taps     []*Tap
	// nextSave is the memory that the last save has made ready.
	nextSave       atomic.Pointer[any]
	unfinishedTick int64 // the last whose step has not returned, or 0

	mu       sync.Mutex
	arrivals []arrival
	posted   []func()
	sessions map[string]*Peer
	closed   string // the reason, once closed
	// abandoned is closed for a region, whose players must not be told that the game is over.
	abandoned bool
}

// New returns a server with an empty world.
func New(r *registry.Registry, config Config) (*Server, error) {
	types, err := r.Compile()
	if err != nil {
		return nil, err
	}
	rate := types.Described.TickRate
	if err := errors.Join(config.complete(rate), config.checkTypes(types)); err != nil {
		return nil, fmt.Errorf("afterimage: server config: %w", err)
	}
	welcome, err := config.handshake(types, false).Marshal()
	if err != nil {
		return nil, fmt.Errorf("afterimage: %w", err)
	}

	cadence := clock.Cadence{TickRate: rate, SendRate: config.SendRate}
	w := world.New(world.Config{
		Cadence: cadence, HistoryFrames: int(cadence.Frames(config.history())), RewindFrames: int(cadence.Frames(config.RewindWindow)),
		IgnoreHeight: config.IgnoreHeight, Log: config.Logger,
	})
	s := &Server{
		types: types, config: config, welcome: welcome, world: w,
		grants: map[uint64]*grant{}, sessions: map[string]*Peer{}, peersByID: map[uint64]*Peer{}, members: zoneMembers{},
		warned:  map[string]bool{},
		limits:  uplink.Limits{InputTypes: len(types.Inputs), FirstSeq: types.FirstSeq, StreamBytes: wire.StreamLimits(&types.Described, true)},
		inboxes: make([]message.Inbox[*Peer], len(types.Messages)), handlers: make([]Handler, len(types.Messages)),
	}
	s.source = snapshot.Source{
		World: w, Index: interest.NewIndex(w, config.ViewRadius), Policy: config.policy(cadence), Cadence: cadence,
		MaxDatagram: config.MaxDatagram, MaxQueuedBytes: config.MaxQueuedBytes, Multicasts: map[uint64][]snapshot.Multicast{},
	}
	s.hostable = sealed.Around(s)
	s.rewinder = rewind.New(&s.source, &s.step)
	s.overload = overload.New(cadence)
	s.pipeline.start(s)
	for _, t := range types.Entities {
		s.tables = append(s.tables, newTable(s, t))
		s.predicts = s.predicts || t.Type.Prediction != schema.PredictedByNone
		s.predictsOthers = s.predictsOthers || t.Type.Prediction == schema.PredictedByAll
	}
	return s, nil
}

// Types returns the game's types.
func (s *Server) Types() *registry.Types { return s.types }

// ResumeGrace returns the config's, or its default.
func (s *Server) ResumeGrace() time.Duration { return s.config.ResumeGrace }

// Source returns what packets are built from, for the project's own tools to read.
func (s *Server) Source() *snapshot.Source { return &s.source }

// Facade returns the slot in which the typed API keeps its Step, so that a tick need not allocate one.
func (s *Server) Facade() *any { return &s.facade }

// Peers are in the order in which they joined.
func (s *Server) Peers() []*Peer { return s.peers }

// Joined are the peers that joined in this tick.
func (s *Server) Joined() []*Peer { return s.joined }

// Left are the peers that left in this tick.
func (s *Server) Left() []*Peer { return s.left }

// SetPaused takes effect in the next tick.
func (s *Server) SetPaused(paused bool) { s.paused = paused }

// NewRound ends every entity that keep does not accept, and has each client load the world again. keep may be nil.
func (s *Server) NewRound(keep func(uint64) bool) {
	var ending []*world.Entity
	for _, k := range s.world.Kinds {
		for _, e := range slices.Backward(slices.Clone(k.All)) {
			if !e.Mirrored && (keep == nil || !keep(e.ID)) {
				ending = append(ending, e)
			}
		}
	}
	for _, e := range ending {
		if !e.Dead {
			s.world.Discard(e) // no shot of the next round may find it
		}
	}
	s.world.DropRemains()
	for _, p := range s.peers {
		p.beginRound()
	}
	s.pipeline.unsorted = true
}

func (s *Server) mustHave(t *registry.Declared) {
	if s == nil {
		panic("afterimage: there is no server here; in a step that a client predicts, use In(step), or check Step.Server")
	}
	t.MustBeIn(s.types)
}

// WarnOnce logs a warning the first time that it is given with the same first two arguments.
func (s *Server) WarnOnce(text string, args ...any) {
	if key := fmt.Sprint(text, args[:2]); !s.warned[key] {
		s.warned[key] = true
		s.config.Logger.Warn(text, args...)
	}
}
