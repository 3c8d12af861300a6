package host

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/udp"
)

// A goodbye is never acknowledged, so it is sent several times.
const disconnectCopies = 5

var (
	errRoomClosed = errors.New("the room has closed")
	errRoomFailed = errors.New("the room has ended because of a fault in the server")
)

// A room runs a Room. It is the door for that Room's server, and contains the server's panics.
type room struct {
	rooms *Rooms
	name  string

	ctx        context.Context // its cause is what the players are told
	end         context.CancelCauseFunc
	opened      chan struct{} // then game or refusal is set
	closed      chan struct{}
	game        Room
	refusal     error
	serverClosed bool // the server's Close has returned
	cork        udp.Cork
	lastTick    atomic.Pointer[time.Time]

	mu        sync.Mutex
	holds     int // joins under way, tokens and connections
	conns     map[*roomConn]bool
	disconnected bool
}

// newRoom returns a room that is held once.
func newRoom(rooms *Rooms, name string) *room {
	r := &room{rooms: rooms, name: name, holds: 1, conns: map[*roomConn]bool{}}
	r.opened, r.closed = make(chan struct{}), make(chan struct{})
	r.ctx, r.end = context.WithCancelCause(context.Background())
	r.lastTick.Store(new(time.Now()))
	return r
}

func (r *room) run() {
	defer close(r.closed)
	defer r.rooms.forget(r)
	defer r.guard(func() {
		if r.game.Closed != nil {
			r.game.Closed()
		}
	})
	if r.open(); r.refusal != nil {
		return
	}
	r.rooms.config.Logger.Debug("room opened", "room", r.name)
	defer r.shutDown()
	r.guard(func() {
		r.tick()
		if reason := context.Cause(r.ctx); !errors.Is(reason, errRoomFailed) {
			r.game.Server.Close(reason.Error(), r.game.Step)
			r.serverClosed = true
		}
	})
}

// guard ends the room if the game's code does not return, as after a panic or runtime.Goexit.
func (r *room) guard(game func()) {
	returned := false
	defer func() {
		if fault := recover(); !returned {
			r.rooms.config.Logger.Error("a room panicked",
				"room", r.name, "panic", fault, "stack", string(debug.Stack()))
			r.end(errRoomFailed)
		}
	}()
	game()
	returned = true
}

func (r *room) open() {
	defer close(r.opened)
	r.refusal = rooms.Refusef(http.StatusInternalServerError, "the room failed to open")
	r.guard(func() {
		game, err := r.rooms.openRoom(r.name)
		switch {
		case err != nil:
			r.refusal = rooms.Refusef(http.StatusNotFound, "%v", err)
			if own, ok := errors.AsType[*rooms.Refusal](err); ok {
				r.refusal = own
			}
			r.end(err)
		case game.Server == nil:
			r.game = game
			panic("host: the Room has no Server")
		default:
			r.game, r.refusal = game, nil
		}
	})
}

func (r *room) waitUntilOpen(ctx context.Context) error {
	if waitFor(ctx, r.opened) != nil {
		return rooms.Refusef(http.StatusServiceUnavailable, "the room is still opening")
	}
	return r.refusal
}

func (r *room) tick() {
	pacer, missed := NewPacer(r.game.Server.TickRate()), int64(0)
	for pacer.Wait(r.ctx) == nil {
		now := time.Now()
		r.lastTick.Store(&now)
		if total := pacer.Missed(); total > missed {
			r.rooms.missed.Add(total - missed)
			missed = total
		}
		r.cork.During(func() { r.game.Server.Tick(now, r.game.Step) })
		r.endIfEmpty()
	}
}

// endIfEmpty decides under the lock that hold takes, so a join either keeps the room or waits for its successor.
// The peers come second: one that has given up its hold is among them already.
func (r *room) endIfEmpty() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holds == 0 && !hasPeers(r.game.Server) {
		r.end(errRoomClosed)
	}
}

// hasPeers finds those that hold no seat: local ones, and any that may yet resume.
func hasPeers(server Server) bool {
	if s, ok := server.(interface {
		Peers() iter.Seq[*afterimage.Peer]
	}); ok {
		for range s.Peers() {
			return true
		}
	}
	return false
}

func (r *room) hold() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return false
	}
	r.holds++
	return true
}

func (r *room) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.holds--
}

// shutDown sees to it that the server is closed and nobody is left, even after a panic.
func (r *room) shutDown() {
	defer r.disconnectAll()
	reason := context.Cause(r.ctx).Error()
	r.rooms.config.Logger.Debug("room closed", "room", r.name, "reason", reason)
	if !r.serverClosed {
		r.guard(func() { r.game.Server.Close(reason, nil) })
	}
}

// disconnectAll speaks for a closed server that has kept connections. A relay tells its own clients, in its own protocol,
// but an afterimage.Server that has panicked waits for the end of a tick that never comes.
func (r *room) disconnectAll() {
	r.mu.Lock()
	left := r.conns
	r.conns, r.disconnected = map[*roomConn]bool{}, true
	r.mu.Unlock()
	for conn := range left {
		disconnect := wire.AppendServerDisconnect(nil, context.Cause(r.ctx).Error())
		for range disconnectCopies {
			conn.Send(disconnect)
		}
		conn.Close()
	}
}

func (r *room) Greet(hello []byte) (welcome []byte, err error) {
	err = errRoomFailed
	r.guard(func() { welcome, err = r.game.Server.Greet(hello) })
	return welcome, err
}

func (r *room) Accept(conn afterimage.Conn, data any) {
	tracked := &roomConn{Conn: conn, room: r}
	r.mu.Lock()
	r.conns[tracked] = true
	late := r.disconnected // the token has outlived the room
	r.mu.Unlock()
	r.guard(func() { hand(r.game.Server, tracked, data) })
	if late {
		r.disconnectAll()
	}
}

func (r *room) Resume(conn afterimage.Conn, session []byte) { r.Accept(conn, resumption(session)) }

// roomConn is known to its room until it is closed.
type roomConn struct {
	afterimage.Conn
	room *room
}

func (c *roomConn) Close() error {
	c.room.mu.Lock()
	delete(c.room.conns, c)
	c.room.mu.Unlock()
	return c.Conn.Close()
}
