package afterimage

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/afterimage/afterimage/internal/border"
	"github.com/afterimage/afterimage/internal/probe"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/sealed"
	"github.com/afterimage/afterimage/internal/server/input"
	"github.com/afterimage/afterimage/internal/server/interest"
	"github.com/afterimage/afterimage/internal/server/rewind"
	"github.com/afterimage/afterimage/internal/server/snapshot"
	"github.com/afterimage/afterimage/internal/server/world"
)

type hostable = sealed.Seal //nolint:unused // it makes a host.Server

// A Server holds the true world and sends each peer its part.
type Server struct {
	hostable //nolint:unused // as above
	schema   *Schema
	config   ServerConfig
	welcome  []byte

	world  *world.World
	tables []any
	rules  []anyRule
	step   Step
	paused bool
	past   *rewind.Rewinder
	grants map[uint64]*grant // by entity

	limits  uplink.Limits
	entry   input.Entry // scratch space
	trays   []anyTray
	handled []bool
	touched touches
	letters uint64 // sent so far

	// A Close from within a tick waits in closing until the tick has ended.
	ticking bool
	closing func()

	peers, joined, left []*Peer
	peersByID           map[uint64]*Peer
	members             zoneMembers
	lastPeerID          uint64
	// In a region, departed are the players whose clients have yet to move, and forward takes mail for other regions.
	departed []*Peer
	forward  func(border.Parcel)

	source snapshot.Source
	frames framer
	taps   []*probe.Tap

	mu       sync.Mutex
	arrivals []arrival
	posted   []func()
	sessions map[string]*Peer
	closed   string // the reason, once closed
	// abandoned is closed for a region, whose players must not be told that the game is over.
	abandoned bool
}

// NewServer returns a server with an empty world. Run it with the host package, or call Tick yourself.
func NewServer(s *Schema, config ServerConfig) (*Server, error) {
	if err := s.compile(); err != nil {
		return nil, err
	}
	rate := s.described.TickRate
	if err := errors.Join(config.complete(rate), config.suit(s)); err != nil {
		return nil, fmt.Errorf("afterimage: server config: %w", err)
	}
	welcome, err := config.welcome(s, false)
	if err != nil {
		return nil, fmt.Errorf("afterimage: %w", err)
	}

	cadence := clock.Cadence{TickRate: rate, SendRate: config.SendRate}
	w := world.New(world.Config{
		Cadence: cadence, HistoryFrames: int(cadence.Frames(config.history())), IgnoreHeight: config.IgnoreHeight, Log: config.Logger,
	})
	srv := &Server{
		schema: s, config: config, welcome: welcome, world: w,
		grants: map[uint64]*grant{}, sessions: map[string]*Peer{}, peersByID: map[uint64]*Peer{}, members: zoneMembers{},
		limits: uplink.Limits{InputTypes: len(s.inputs), StreamBytes: wire.StreamLimits(&s.described, true)},
		trays:  s.newTrays(), handled: make([]bool, len(s.messages)),
	}
	srv.step.server = srv
	srv.source = snapshot.Source{
		World: w, Index: interest.NewIndex(w, config.ViewRadius), Policy: config.policy(cadence),
		Cadence: cadence, MaxDatagram: config.MaxDatagram,
	}
	srv.past = rewind.New(w, srv.source.Index, int(cadence.Frames(config.RewindWindow)))
	srv.frames.start(srv)
	for _, t := range s.entities {
		srv.tables = append(srv.tables, t.newTable(srv, w.AddKind(t.binding, t.config.settings(cadence))))
	}
	return srv, nil
}

// TickRate returns the schema's ticks per second.
func (s *Server) TickRate() int { return s.schema.described.TickRate }

// Post has f run at the start of the next tick, on its goroutine. Any goroutine may call it.
func (s *Server) Post(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed == "" {
		s.posted = append(s.posted, f)
	}
}

// Tick reads what has arrived, runs step, which may be nil, and sends the result. Call it TickRate times a second.
func (s *Server) Tick(now time.Time, step func(*Step)) {
	s.reach(probe.TickBegan)
	s.ticking = true
	s.beginTick()
	for _, p := range s.peers {
		p.receive(now)
	}
	s.hearDeparted(now)
	s.runStep(step)
	s.world.NoteFieldChanges()
	s.sendFrame(now)
	s.reach(probe.TickEnded)
	closing := s.closing
	if s.ticking, s.closing = false, nil; closing != nil {
		closing()
	}
}

// sendFrame does nothing in a tick that has no frame.
func (s *Server) sendFrame(now time.Time) {
	if frame := s.source.Cadence.Frame(s.step.Tick); frame > s.source.Frame {
		s.reviewGrants() // while this is still the next frame
		s.source.Frame, s.source.Now = frame, now
		s.frames.send()
	}
}

func (s *Server) beginTick() {
	s.step.begin(s.step.Tick+1, s.TickRate(), s.paused)
	s.touched.beforeTick = s.touched.count
	for _, t := range s.trays {
		t.turn()
	}
	s.mu.Lock()
	arrivals, posted := s.arrivals, s.posted
	s.arrivals, s.posted = nil, nil
	s.mu.Unlock()
	for _, a := range arrivals {
		s.admit(a)
	}
	s.peers = append(s.peers, s.joined...)
	s.frames.add(s.joined)
	for _, f := range posted {
		f()
	}
}

func (s *Server) runStep(step func(*Step)) {
	s.peers = slices.DeleteFunc(s.peers, func(p *Peer) bool {
		// A peer joins and leaves in different ticks, so the order in which a game handles the two cannot matter.
		leaves := p.err != nil && p.joinedTick < s.step.Tick
		if leaves {
			s.left = append(s.left, p)
		}
		return leaves
	})
	if step != nil {
		step(&s.step)
	}
	s.reach(probe.Stepped)
	for _, p := range s.left {
		p.cleanUp()
	}
	if len(s.left) > 0 {
		s.frames.dropEnded()
	}
	clear(s.joined)
	clear(s.left)
	s.joined, s.left = s.joined[:0], s.left[:0]
}

// Close tells every client the reason and disconnects it. It runs step, which may be nil, for one last tick, in which
// all the peers have left, so that the game can save them. Called within a tick, it does so when that tick ends.
func (s *Server) Close(reason string, step func(*Step)) {
	if s.ticking {
		if s.closing == nil {
			s.closing = func() { s.Close(reason, step) }
		}
		return
	}
	if reason == "" {
		reason = "the server has closed"
	}
	s.mu.Lock()
	closed, waiting := s.closed, s.arrivals
	s.closed, s.arrivals = reason, nil
	s.mu.Unlock()
	if closed != "" {
		return
	}
	for _, a := range waiting {
		s.arrive(a)
	}
	s.beginTick()
	for _, p := range s.peers {
		p.Kick(reason)
	}
	s.runStep(step)
}

// SetPaused pauses or resumes the game from the next tick. Ticks go on, so peers still join and messages still flow,
// but each Step has Paused set and a Dt of 0, in predictions too.
func (s *Server) SetPaused(paused bool) { s.paused = paused }

// NewRound destroys every entity, so that the game can build another world. Peers stay connected. Each client is not
// Loaded again until it has what it can see of the new one.
func (s *Server) NewRound() {
	for _, k := range s.world.Kinds {
		for _, e := range slices.Backward(k.All) {
			if !e.Mirrored {
				s.world.Destroy(e)
			}
		}
	}
	for _, p := range s.peers {
		p.sender.NewRound()
	}
}

// Peers yields the peers in the order in which they joined.
func (s *Server) Peers() iter.Seq[*Peer] { return slices.Values(s.peers) }

// Joined yields the peers that joined in this tick.
func (s *Server) Joined() iter.Seq[*Peer] { return slices.Values(s.joined) }

// Left yields the peers that left in this tick. Their entities are destroyed when the step ends, unless the game
// gives them another owner, or none.
func (s *Server) Left() iter.Seq[*Peer] { return slices.Values(s.left) }

// Faults counts the values that could not be sent as they were: clamped, cut short, or held at their last good value.
// A bad value counts again in every frame. The first of each kind is logged.
func (s *Server) Faults() int64 { return s.world.Faults() }
