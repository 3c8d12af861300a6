package host

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"runtime/debug"
	"sync"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/rooms"
)

var (
	errRoomClosed = errors.New("the room has closed")
	errRoomFailed = errors.New("the room has ended because of a fault in the server")
)

// A room runs a Room. It is the Acceptor for that Room's server, and keeps the server's panics from spreading.
type room struct {
	ticker
	rooms *Rooms
	name  string

	ctx          context.Context // its cause is what the players are told
	end          context.CancelCauseFunc
	opened       chan struct{} // then game or refusal is set
	closed       chan struct{}
	game         Room
	refusal      error
	saver        *saver
	serverClosed bool // the server's Close has returned

	mu           sync.Mutex
	holds        int // joins under way, tokens and connections
	conns        map[*hookedConn]bool
	disconnected bool
}

// newRoom returns a room that is held once.
func newRoom(rooms *Rooms, name string) *room {
	r := &room{rooms: rooms, name: name, holds: 1, conns: map[*hookedConn]bool{}}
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
	defer r.closeSaver()
	r.open()
	if r.refusal != nil {
		return
	}
	r.rooms.config.Logger.Debug("room opened", "room", r.name)
	defer r.shutDown()
	r.guard(func() {
		r.runTicks()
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
			r.game = game
			r.refusal = r.openSaver()
		}
	})
}

func (r *room) runTicks() {
	pacer, missed := NewPacer(r.game.Server.TickRate()), int64(0)
	for pacer.Wait(r.ctx) == nil {
		if total := pacer.Missed(); total > missed {
			r.rooms.missed.Add(total - missed)
			missed = total
		}
		r.tick(r.game.Server, r.game.Step)
		r.endIfEmpty()
	}
}

// endIfEmpty decides under the lock that hold takes, so a join either keeps the room or waits for its successor.
// It checks the holds before the peers, because a client becomes a peer before it gives up its hold.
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

// shutDown makes sure that the server is closed and nobody is left, even after a panic.
func (r *room) shutDown() {
	defer r.disconnectAll()
	reason := context.Cause(r.ctx).Error()
	r.rooms.config.Logger.Debug("room closed", "room", r.name, "reason", reason)
	if !r.serverClosed {
		r.guard(func() { r.game.Server.Close(reason, nil) })
	}
}

// disconnectAll ends the connections that the closed server has kept, as it does if its Close panics. A relay
// tells its own clients, in its own protocol.
func (r *room) disconnectAll() {
	r.mu.Lock()
	left := r.conns
	r.conns, r.disconnected = map[*hookedConn]bool{}, true
	r.mu.Unlock()
	for conn := range left {
		link.CloseWith(conn, wire.AppendServerDisconnect(nil, context.Cause(r.ctx).Error()))
	}
}

func (r *room) Greet(hello []byte) (welcome []byte, err error) {
	err = errRoomFailed
	r.guard(func() { welcome, err = r.game.Server.Greet(hello) })
	return welcome, err
}

func (r *room) Accept(conn afterimage.Conn, data any) {
	tracked := &hookedConn{Conn: conn, keepSeat: conn.(link.Seated).KeepSeat}
	tracked.onClose = func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.conns, tracked)
	}
	tracked.linger = func(interval time.Duration, poll func(time.Time) bool) {
		tracked.onClose() // it will close by itself
		conn.(link.Lingerer).Linger(interval, poll)
	}
	r.mu.Lock()
	r.conns[tracked] = true
	late := r.disconnected // the token has outlived the room
	r.mu.Unlock()
	r.guard(func() { acceptOrResume(r.game.Server, tracked, data) })
	if late {
		r.disconnectAll()
	}
}

func (r *room) Resume(conn afterimage.Conn, session []byte) { r.Accept(conn, resumption(session)) }
