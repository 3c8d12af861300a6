package afterimage

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/afterimage/afterimage/internal/clock"
	"github.com/afterimage/afterimage/internal/feed"
	"github.com/afterimage/afterimage/internal/interest"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/wire"
	"github.com/afterimage/afterimage/internal/world"
)

// A Step describes the tick that the game's step function is to run.
type Step struct {
	// Tick counts from 1.
	Tick int64
	// Dt is the length of a tick in seconds.
	Dt float32
}

// A Server holds the true world and sends each peer its part.
type Server struct {
	schema  *Schema
	config  ServerConfig
	welcome []byte

	world  *world.World
	tables []any
	rules  []anyRule
	step   Step
	// A Close from within a tick waits in closing until the tick has ended.
	ticking bool
	closing func()

	peers, joined, left []*Peer
	lastPeerID          uint64

	source feed.Source
	frames framer

	mu       sync.Mutex
	arrivals []arrival
	posted   []func()
	closed   string // the reason, once closed
}

type arrival struct {
	conn Conn
	data any
}

// NewServer returns a server with an empty world. Run it with the host package, or call Tick yourself.
func NewServer(s *Schema, config ServerConfig) (*Server, error) {
	if err := s.compile(); err != nil {
		return nil, err
	}
	rate := s.described.TickRate
	if err := config.complete(rate); err != nil {
		return nil, fmt.Errorf("afterimage: server config: %w", err)
	}
	greeting := wire.Greeting{Schema: &s.described, SendRate: config.SendRate, MaxDatagram: config.MaxDatagram}
	welcome, err := greeting.Marshal()
	if err != nil {
		return nil, fmt.Errorf("afterimage: %w", err)
	}

	cadence := clock.Cadence{TickRate: rate, SendRate: config.SendRate}
	w := world.New(world.Config{
		Cadence: cadence, HistoryFrames: int(cadence.Frames(config.history())), Flat: config.Flat, Log: config.Logger,
	})
	srv := &Server{schema: s, config: config, welcome: welcome, world: w, step: Step{Dt: 1 / float32(rate)}}
	srv.source = feed.Source{
		World: w, Index: interest.NewIndex(w, config.ViewRadius), Policy: config.policy(cadence),
		Cadence: cadence, MaxDatagram: config.MaxDatagram,
	}
	srv.frames.start(srv)
	for _, t := range s.entities {
		srv.tables = append(srv.tables, t.newTable(srv, w.AddKind(t.binding, t.config.settings(cadence))))
	}
	return srv, nil
}

// TickRate returns the schema's ticks per second.
func (s *Server) TickRate() int { return s.schema.described.TickRate }

// Greet answers a client's Hello with the welcome for its Start. It refuses another protocol version or schema, and
// names the first difference. Any goroutine may call it.
func (s *Server) Greet(hello []byte) (welcome []byte, err error) {
	g, err := wire.ParseGreeting(hello, "client")
	if err != nil {
		return nil, err
	}
	if g.Schema != nil {
		if difference := schema.Difference(&s.schema.described, g.Schema); difference != "" {
			return nil, errors.New("the client's schema differs from the server's: " + difference)
		}
	}
	return slices.Clone(s.welcome), nil
}

// Accept takes the connection of a client that was greeted, with the game's data about it. The peer joins in the
// next tick. Any goroutine may call it.
func (s *Server) Accept(conn Conn, data any) {
	s.mu.Lock()
	closed := s.closed
	if closed == "" {
		s.arrivals = append(s.arrivals, arrival{conn, data})
	}
	s.mu.Unlock()
	if closed != "" {
		hangUp(conn, wire.AppendGoodbye(nil, closed))
	}
}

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
	s.ticking = true
	s.beginTick()
	for _, p := range s.peers {
		p.receive()
	}
	s.runStep(step)
	cadence := s.source.Cadence
	if frame := cadence.Frame(s.step.Tick); frame > s.source.Frame {
		s.source.Frame, s.source.Now = frame, now
		s.frames.send()
	}
	closing := s.closing
	if s.ticking, s.closing = false, nil; closing != nil {
		closing()
	}
}

func (s *Server) beginTick() {
	s.step.Tick++
	s.mu.Lock()
	arrivals, posted := s.arrivals, s.posted
	s.arrivals, s.posted = nil, nil
	s.mu.Unlock()
	for _, a := range arrivals {
		s.joined = append(s.joined, s.newPeer(a))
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
		s.Accept(a.conn, a.data)
	}
	s.beginTick()
	for _, p := range s.peers {
		p.Kick(reason)
	}
	s.runStep(step)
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
