// Package host puts a server on the network: it serves the join route, accepts connections over UDP, WebTransport and
// WebSocket, and runs the ticks.
//
// [ListenAndServe] does it all with no configuration. [Listen] takes a [Config], and its [Host] can either
// [Host.Run] the ticks or leave them to the game, which may time them with a [Pacer].
// [ListenRooms] puts many servers behind one port, and makes them on demand.
//
// A client counts against the limits from the moment it is given a token, so a token never leads to a full server.
// To read the source, follow a join through route.go, admit.go and transports.go.
package host

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/sealed"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/internal/transport/udp"
)

// Server is what a Host runs: an *afterimage.Server, a *lockstep.Relay, or a struct that embeds one of them to wrap
// its methods. Greet and Accept are called from any goroutine.
type Server interface {
	sealed.Interface
	TickRate() int
	Greet(hello []byte) (welcome []byte, err error)
	Accept(conn afterimage.Conn, data any)
	Tick(now time.Time, step func(*afterimage.Step))
	Close(reason string, step func(*afterimage.Step))
}

// Host is a Server's presence on the network. It admits clients from Listen until Drain or Close.
type Host struct {
	*endpoint
	ticker
	server Server
	pacer  *Pacer
	saver  *saver
}

// ListenAndServe listens on addr with the default Config, then calls [Host.Run].
func ListenAndServe(ctx context.Context, addr string, server Server, step func(*afterimage.Step)) error {
	h, err := Listen(server, Config{Addr: addr})
	if err != nil {
		return err
	}
	return h.Run(ctx, step)
}

// Listen binds the sockets and starts to admit clients. Follow it with Run, or with the game's own loop and Close.
func Listen(server Server, config Config) (*Host, error) {
	h := &Host{endpoint: &endpoint{}, server: server, pacer: NewPacer(server.TickRate())}
	if err := h.listen(config, h); err != nil {
		return nil, fmt.Errorf("host: %w", err)
	}
	var err error
	if h.saver, err = openSaver(server, config.SaveFile, &h.config); err != nil {
		h.Close()
		return nil, fmt.Errorf("host: %w", err)
	}
	h.watch(server)
	return h, nil
}

// Close stops admitting clients, drops those that remain and releases the sockets. It waits up to a second for the
// last payloads to leave. A game that owns its loop closes its server first, so that clients learn the reason, and Close
// then reports if the world could not be saved. Further calls do nothing.
func (h *Host) Close() (err error) {
	err = h.endpoint.Close()
	if h.saver != nil && !h.saver.awaitsLastTick() {
		err = errors.Join(err, h.saver.close(h.admitting))
	}
	return err
}

// MissedTicks returns [Pacer.Missed] for the ticks of Run. Any goroutine may call it.
func (h *Host) MissedTicks() int64 { return h.pacer.Missed() }

// Run calls step once a tick, on the calling goroutine, until the Host is closed, or until ctx has ended and the
// players have left or had Config.DrainTimeout to do so. It then closes the server, which runs step a last time with
// every peer leaving, and the Host. A clean shutdown, with the world saved if it is to be, returns nil.
func (h *Host) Run(ctx context.Context, step func(*afterimage.Step)) error {
	defer func() { // also if step panics
		h.Close()
		_ = h.saver.close(h.admitting)
	}()
	err := h.serve(ctx, func(ctx context.Context) {
		for h.pacer.Wait(ctx) == nil {
			h.tick(h.server, step)
		}
	})
	h.server.Close(errShutdown.Error(), step)
	return errors.Join(err, h.saver.close(h.admitting))
}

// admit authenticates before it calls Greet, because a handshake's error describes the schema.
func (h *Host) admit(ctx context.Context, r *rooms.Request) (*join.Reply, error) {
	data, err := h.authenticate(ctx, r)
	if err != nil {
		return nil, err
	}
	return h.seat(r, data, rooms.Target{Acceptor: h.server, Cork: &h.cork}, func() {})
}

func (h *Host) checkHealth(*health) (stalled bool) { return h.stalled() }

// A ticker runs a server's ticks, with their packets batched, and tells the health route whether they have stopped.
type ticker struct {
	cork     udp.Cork
	lastTick atomic.Pointer[time.Time] // nil until the first
}

// watch also notes the ticks of a game that runs its own loop.
func (t *ticker) watch(server Server) {
	if core, ok := sealed.CoreOf(server).(interface{ OnTick(f func()) }); ok {
		core.OnTick(func() { t.lastTick.Store(new(time.Now())) })
	}
}

func (t *ticker) tick(server Server, step func(*afterimage.Step)) {
	now := time.Now()
	t.lastTick.Store(&now)
	t.cork.During(func() { server.Tick(now, step) })
}

func (t *ticker) stalled() bool {
	last := t.lastTick.Load()
	return last != nil && time.Since(*last) > stalledAfter
}
