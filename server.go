package afterimage

import (
	"iter"
	"time"

	"github.com/afterimage/afterimage/internal/server"
)

// A Server holds the true world and sends each peer its part.
type Server server.Server

func (s *Server) core() *server.Server { return (*server.Server)(s) }

// NewServer returns a server with an empty world. Run it with the host package, or call Tick yourself.
func NewServer(s *Schema, config ServerConfig) (*Server, error) {
	made, err := server.New(s.core(), config.core())
	return (*Server)(made), err
}

// TickRate returns the schema's ticks per second.
func (s *Server) TickRate() int { return s.core().Types().Described.TickRate }

// Greet answers a client's Hello with the welcome for its Start. It refuses another protocol version, or a schema
// that cannot play with its own, and names the cause. Any goroutine may call it.
func (s *Server) Greet(hello []byte) (welcome []byte, err error) { return s.core().Greet(hello) }

// Accept takes the connection of a client that was greeted, with the game's data about it. The peer joins in the
// next tick. Any goroutine may call it.
func (s *Server) Accept(conn Conn, data any) { s.core().Accept(conn, data) }

// Resume is Accept for a client whose hello has a "resume" field, which is session. The connection replaces that
// peer's old one, and the game sees no leave or join.
func (s *Server) Resume(conn Conn, session []byte) { s.core().Resume(conn, session) }

// Post has f run at the start of the next tick, on its goroutine. Any goroutine may call it.
func (s *Server) Post(f func()) { s.core().Post(f) }

// Tick reads what has arrived, runs step, which may be nil, and sends the result. Call it TickRate times a second.
// If the times given show the server falling behind because its ticks take too long, it sheds work; see [ServerStats].
//
// If step panics, the tick ends with what it had done, and a game that recovers may tick on. After a panic in any other
// of the game's functions, such as a handler, Tick panics too, and only Close works.
func (s *Server) Tick(now time.Time, step func(*Step)) {
	s.core().Tick(now, func() { s.run(step) })
}

// Close tells every client the reason and disconnects it. It runs step, which may be nil, for one last tick, in which
// all the peers have left, so that the game can save them. Called within a tick, it does so when that tick ends.
//
// Reliable messages that were sent before arrive first, as after [Peer.Kick], and a host's Close waits for that. On a
// [Conn] of the game's own they are sent once more, and not waited for.
func (s *Server) Close(reason string, step func(*Step)) {
	s.core().Close(reason, func() { s.run(step) })
}

// run keeps one Step with the server, so that a tick allocates nothing.
func (s *Server) run(step func(*Step)) {
	kept := s.core().Facade()
	if *kept == nil {
		*kept = &Step{server: s}
	}
	if step != nil {
		s.core().RunStep(func() { step((*kept).(*Step).set(s.core().Step())) })
	}
}

// SetPaused pauses or resumes the game from the next tick. Ticks go on, so peers still join and messages still flow,
// but each Step has Paused set and a Dt of 0, in predictions too.
func (s *Server) SetPaused(paused bool) { s.core().SetPaused(paused) }

// NewRound destroys every entity, so that the game can build another world. Peers stay connected. Each client is not
// Loaded again until it has what it can see of the new one.
func (s *Server) NewRound() { s.core().NewRound(nil) }

// NewRoundKeeping is NewRound, but spares the entities that keep accepts, such as the scores and the map. They stay on
// clients' screens, and are not sent again. [Table.Has] tells an entity's type.
func (s *Server) NewRoundKeeping(keep func(Entity) bool) {
	s.core().NewRound(func(e uint64) bool { return keep(Entity(e)) })
}

// Peers yields the peers in the order in which they joined.
func (s *Server) Peers() iter.Seq[*Peer] { return peers(s.core().Peers()) }

// Joined yields the peers that joined in this tick.
func (s *Server) Joined() iter.Seq[*Peer] { return peers(s.core().Joined()) }

// Left yields the peers that left in this tick. Their entities are destroyed when the step ends, unless the game
// gives them another owner, or none.
func (s *Server) Left() iter.Seq[*Peer] { return peers(s.core().Left()) }

func peers(list []*server.Peer) iter.Seq[*Peer] {
	return func(yield func(*Peer) bool) {
		for _, p := range list {
			if !yield((*Peer)(p)) {
				return
			}
		}
	}
}

// ServerStats are a server's figures. They are brought up to date a few times a second.
type ServerStats struct {
	// Load is the time that ticks take, with the game's step, as a share of the time that they should last. Above 1 the
	// game runs slow. If the ticks of all the servers in the process load its cores more, it is that figure.
	Load float64
	// SendLoad is the part of Load that goes to building and sending each peer's packets.
	SendLoad float64
	// ShedLevel is 0 unless the server is overloaded, and sends state less often in order to keep its tick rate.
	ShedLevel int
	// NearInterval is the time between packets, and so between updates of what is near, owned, predicted or of high
	// priority. FarInterval is that between updates of the rest. The game's own intervals may make either longer.
	NearInterval, FarInterval time.Duration
}

// Stats returns the server's figures.
func (s *Server) Stats() ServerStats { return ServerStats(s.core().Stats()) }

// Faults counts the values that could not be sent as they were: clamped, cut short, or held at their last good value.
// A bad value counts again in every frame. The first of each kind is logged.
func (s *Server) Faults() int64 { return s.core().Source().World.Faults() }
