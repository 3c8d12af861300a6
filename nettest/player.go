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
	"github.com/afterimage/afterimage/internal/unwrap"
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

	endpoint
	network   *Network
	serverEnd *netsim.Conn
	peer      *afterimage.Peer
	audit     *audit.Audit
	paidFrame int64 // the last whose updates have cost the server their time
	watchers  []*Watcher
}

// Join connects a new client. Its peer joins in the next tick, and has data as if from Authenticate.
func (n *Network) Join(data any, config afterimage.ClientConfig) (*Player, error) {
	return n.JoinWith(n.schema, data, config)
}

// JoinWith is [Network.Join] for a client with another version of the schema.
func (n *Network) JoinWith(schema *afterimage.Schema, data any, config afterimage.ClientConfig) (*Player, error) {
	if err := n.profile.validate(); err != nil {
		return nil, err
	}
	client, err := afterimage.NewClient(schema, config)
	if err != nil {
		return nil, err
	}
	welcome, err := n.server.Greet(client.Hello())
	if err != nil {
		return nil, err
	}
	handshake, err := wire.ParseHandshake(welcome, "server")
	if err != nil {
		return nil, err
	}
	p := &Player{Client: client, endpoint: n.newEndpoint(), network: n}
	p.Up, p.Down = p.up, p.down
	conn := &redial.Conn{Grace: time.Duration(handshake.ResumeSeconds * float64(time.Second)), Now: n.Now, Dial: p.redial}
	p.serverEnd, conn.Inner = p.connect()
	if err := client.Start(conn, welcome); err != nil {
		return nil, err
	}
	p.audit = audit.New(n.server, client)
	n.server.Accept(serverConn{p.serverEnd, n}, data)
	n.players, n.joining[p.serverEnd] = append(n.players, p), p
	n.schedule(&p.endpoint, p.update, &p.OnFrame)
	return p, nil
}

// Peer returns the server's side of the player, or nil until it has joined.
func (p *Player) Peer() *afterimage.Peer { return p.peer }

// ServerEntity returns the server's ID for an entity that the client has in view, or zero.
func (p *Player) ServerEntity(e afterimage.Entity) afterimage.Entity {
	return afterimage.Entity(p.audit.ServerID(uint64(e)))
}

// Drop breaks the connection with no disconnect packet, as a timeout would. The client then resumes by itself, if the
// server allows that, once neither link has an outage.
func (p *Player) Drop() { p.serverEnd.Break(ErrDropped) }

func (p *Player) connected() bool { return p.err == nil && (p.peer == nil || p.peer.Err() == nil) }

func (p *Player) busy() bool {
	return p.connected() &&
		(!p.audit.Quiet() || unwrap.Peer(p.peer).MessagesWait() || unwrap.Client(p.Client).MessagesWait())
}

// dialTrips is about how many round trips a join takes.
const dialTrips = 3

// An attempt is a player's dial to resume its session, in virtual time.
type attempt struct {
	player *Player
	doneAt time.Time
}

func (p *Player) redial() redial.Attempt {
	return attempt{p, p.network.now.Add(dialTrips * p.Up.link.Profile().RoundTrip)}
}

func (a attempt) Cancel() {}

// Welcome is needed only in a world of several servers.
func (a attempt) Welcome() []byte { return nil }

func (a attempt) Result() (link.Conn, error) {
	p, n := a.player, a.player.network
	if n.now.Before(a.doneAt) {
		return nil, nil
	}
	if p.Up.outage || p.Down.outage {
		return nil, errors.New("nettest: the server cannot be reached")
	}
	hello, err := wire.ParseHandshake(p.Client.Hello(), "client")
	if err == nil {
		_, err = n.server.Greet(p.Client.Hello())
	}
	if err != nil {
		return nil, redial.NewPermanent(err)
	}
	serverEnd, clientEnd := p.connect()
	p.serverEnd = serverEnd
	n.server.Resume(serverConn{serverEnd, n}, hello.Resume)
	return clientEnd, nil
}
