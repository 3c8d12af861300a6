package nettest

import (
	"errors"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/audit"
	"github.com/afterimage/afterimage/internal/client/redial"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

// ErrDropped is the error on both ends of a connection after [Player.Drop].
var ErrDropped = errors.New("nettest: the connection was dropped")

// A Player is a client on the Network.
type Player struct {
	Client *afterimage.Client
	// Up carries packets to the server, and Down from it.
	Up, Down *Link
	// OnFrame, if set, runs after each of the client's updates, where a game would draw.
	OnFrame func()

	network   *Network
	serverEnd *netsim.Conn
	peer      *afterimage.Peer
	audit     *audit.Audit
	err       error

	timer    *frameTimer
	joinedAt time.Time
	drift    float64
}

// Join connects a new client. Its peer joins in the next tick, and has data as if from Authenticate.
func (n *Network) Join(data any, config afterimage.ClientConfig) (*Player, error) {
	if err := n.config.Profile.validate(); err != nil {
		return nil, err
	}
	client, err := afterimage.NewClient(n.schema, config)
	if err != nil {
		return nil, err
	}
	welcome, err := n.server.Greet(client.Hello())
	if err != nil {
		return nil, err
	}
	p := &Player{Client: client, Up: n.newLink(), Down: n.newLink(), network: n, joinedAt: n.now}
	// Frames fall anywhere between ticks, as they do on a real machine.
	firstFrame := n.now.Add(1 + time.Duration(n.random.Int64N(int64(n.frameTime()))))
	greeting, err := wire.ParseHandshake(welcome, "server")
	if err != nil {
		return nil, err
	}
	conn := &redial.Conn{
		Inner: p.connect(), Grace: time.Duration(greeting.ResumeSeconds * float64(time.Second)),
		Now: n.Now, Dial: p.redial,
	}
	if err := client.Start(conn, welcome); err != nil {
		return nil, err
	}
	p.audit = audit.New(n.server, client)
	n.server.Accept(p.serverEnd, data)
	n.players, n.joining[p.serverEnd], p.timer = append(n.players, p), p, n.frames.add(firstFrame)
	return p, nil
}

func (p *Player) connect() link.Conn {
	serverEnd, clientEnd := netsim.Connect(&p.network.now, p.Up.link, p.Down.link)
	p.serverEnd = serverEnd
	return localConn{clientEnd, p}
}

func (n *Network) frameTime() time.Duration { return time.Second / time.Duration(n.config.FrameRate) }

func (p *Player) frame() {
	p.timer.delay(p.network.frameTime())
	if p.err = p.Client.Update(p.local(p.network.now)); p.err != nil {
		p.timer.stop()
	} else if p.OnFrame != nil {
		p.OnFrame()
	}
}

// Peer returns the server's side of the player, or nil until it has joined.
func (p *Player) Peer() *afterimage.Peer { return p.peer }

// Err returns what the client's last update returned.
func (p *Player) Err() error { return p.err }

// ServerEntity returns the server's name for an entity that the client has in view, or zero.
func (p *Player) ServerEntity(e afterimage.Entity) afterimage.Entity {
	return afterimage.Entity(p.audit.ServerID(uint64(e)))
}

// SetProfile changes the network between this player and the server, both ways.
func (p *Player) SetProfile(profile Profile) error {
	return errors.Join(p.Up.SetProfile(profile), p.Down.SetProfile(profile))
}

// Freeze has the client skip its updates for a while, as in a long hitch.
func (p *Player) Freeze(d time.Duration) { p.timer.delay(max(d, 0)) }

// SetClockDrift makes the client's clock run fast by a share, or slow if that is negative. Call it right after Join.
func (p *Player) SetClockDrift(share float64) { p.drift = share }

// Drop breaks the connection with no goodbye, as a timeout would. The client then resumes by itself, if the server
// allows that, once neither link has an outage.
func (p *Player) Drop() { p.serverEnd.Break(ErrDropped) }

func (p *Player) connected() bool { return p.err == nil && (p.peer == nil || p.peer.Err() == nil) }

func (p *Player) meantToEnd() bool {
	return errors.Is(p.err, ErrDropped) || errors.Is(p.err, netsim.ErrClosed) ||
		errors.As(p.err, new(*afterimage.DisconnectError))
}

func (p *Player) local(t time.Time) time.Time {
	return t.Add(time.Duration(float64(t.Sub(p.joinedAt)) * p.drift))
}

// A localConn stamps arrivals by the player's own clock.
type localConn struct {
	*netsim.Conn
	player *Player
}

func (c localConn) Receive() ([]byte, time.Time, error) {
	payload, at, err := c.Conn.Receive()
	return payload, c.player.local(at), err
}
