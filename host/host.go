// Package host puts a server on the network: it serves the join route, accepts connections over UDP, WebTransport and
// WebSocket, and runs the ticks.
//
// [ListenAndServe] does it all with no configuration. [Listen] takes a [Config], and its [Host] can either
// [Host.Run] the ticks or leave them to the game, which may time them with a [Pacer].
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/transport"
	"github.com/afterimage/afterimage/transport/udp"
	"github.com/afterimage/afterimage/transport/webtransport"
)

var errShutdown = errors.New("the server is shutting down")

// Server is what a Host runs, usually an *afterimage.Server. Greet and Accept are called from any goroutine.
type Server interface {
	TickRate() int
	Greet(hello []byte) (welcome []byte, err error)
	Accept(conn afterimage.Conn, data any)
	Tick(now time.Time, step func(*afterimage.Step))
	Close(reason string, step func(*afterimage.Step))
}

// Host is a Server's presence on the network. It admits clients from Listen until Drain or Close.
type Host struct {
	server Server
	config Config
	pacer  *Pacer
	url    string

	seats      *seats
	handshakes *quota
	joins      *joinRate

	web              *http.Server // nil with OwnHTTP
	udp              *udp.Listener
	webTransport     *webtransport.Server // nil unless offered
	webTransportAddr netip.AddrPort
	webConns         *webConns

	open      context.Context // ends when no more clients are admitted
	shut      context.CancelCauseFunc
	admitting sync.WaitGroup
	draining  atomic.Bool
	lastTick  atomic.Pointer[time.Time] // nil unless Run ticks
	closing   sync.Once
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
	h, err := newHost(server, config.withDefaults())
	if err != nil {
		return nil, fmt.Errorf("host: %w", err)
	}
	return h, nil
}

func newHost(server Server, config Config) (*Host, error) {
	addr, err := net.ResolveTCPAddr("tcp", config.Addr) // once, so that what is checked is what is bound
	if err != nil {
		return nil, err
	}
	if err := config.check(addr.IP); err != nil {
		return nil, err
	}
	listener, err := udp.Listen(cmp.Or(config.UDPAddr, addr.String()),
		udp.Config{MaxClients: config.MaxClients, Timeout: config.Timeout})
	if err != nil {
		return nil, err
	}
	h := &Host{
		server:     server,
		config:     config,
		pacer:      NewPacer(server.TickRate()),
		seats:      newSeats(listener.MaxClients(), config.MaxClientsPerAddr),
		handshakes: newQuota("handshakes", "busy with handshakes", config.MaxHandshakes, config.MaxClientsPerAddr),
		joins:      &joinRate{limit: config.MaxJoinsPerMinute},
		udp:        listener,
		webConns:   newWebConns(),
	}
	h.open, h.shut = context.WithCancelCause(context.Background())
	if err := h.start(addr); err != nil {
		h.Close()
		return nil, err
	}
	config.warnIfUnguarded(addr.IP)
	config.Logger.Debug("listening", "url", h.url, "udp", h.UDPAddr())
	return h, nil
}

func (h *Host) start(addr *net.TCPAddr) error {
	if len(h.config.PublicAddrs) > 0 {
		if _, err := h.udp.Token(0, h.config.PublicAddrs...); err != nil {
			return fmt.Errorf("bad PublicAddrs: %w", err)
		}
	}
	h.admitting.Go(h.acceptUDP)
	if h.config.offers(transport.WebTransport) {
		if err := h.serveWebTransport(); err != nil {
			return err
		}
	}
	if h.config.OwnHTTP {
		return nil
	}
	return h.serveHTTP(addr)
}

// URL returns what to give connect.Dial, with the bound port and the prefix. It is empty with OwnHTTP.
func (h *Host) URL() string { return h.url }

// UDPAddr returns the bound UDP address.
func (h *Host) UDPAddr() netip.AddrPort { return h.udp.Addr() }

// Clients counts those that are connected or hold a token. Any goroutine may call it.
func (h *Host) Clients() int { return h.seats.quota.used() }

// MissedTicks returns [Pacer.Missed] for the ticks of Run. Any goroutine may call it.
func (h *Host) MissedTicks() int64 { return h.pacer.Missed() }

// Run calls step once a tick, on the calling goroutine, until the Host is closed, or until ctx has ended and the
// players have left or had Config.DrainTimeout to do so. It then closes the server, which runs step a last time with
// every peer leaving, and the Host. A clean shutdown returns nil.
func (h *Host) Run(ctx context.Context, step func(*afterimage.Step)) error {
	defer h.Close() // also if step panics
	ticking, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(h.open, stop)()
	h.tickUntil(ticking, step)
	if h.config.DrainTimeout > 0 {
		finishing, finish := context.WithTimeout(h.open, h.config.DrainTimeout)
		go func() {
			defer finish()
			_ = h.Drain(finishing) // whoever remains is told why below
		}()
		h.tickUntil(finishing, step)
	}
	h.stopAdmitting()
	h.server.Close(errShutdown.Error(), step)
	if cause := context.Cause(h.open); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

func (h *Host) tickUntil(ctx context.Context, step func(*afterimage.Step)) {
	for h.pacer.Wait(ctx) == nil {
		now := time.Now()
		h.lastTick.Store(&now)
		h.server.Tick(now, step)
	}
}

// Drain refuses new joins for good and fails the health route, then waits until every client has left or ctx ends.
// The server must go on ticking meanwhile. Run calls it if Config.DrainTimeout is set.
func (h *Host) Drain(ctx context.Context) error {
	if !h.draining.Swap(true) {
		h.config.Logger.Info("draining", "clients", h.Clients())
	}
	return h.seats.quota.waitUntilUnused(ctx)
}

// Draining reports whether Drain has begun, so that a game can warn its players. Any goroutine may call it.
func (h *Host) Draining() bool { return h.draining.Load() }

// Close stops admitting clients, drops those that remain and releases the sockets. It waits up to a second for the
// last payloads to leave. A game that owns its loop closes its server first, so that clients learn the reason.
// Further calls do nothing.
func (h *Host) Close() (err error) {
	h.closing.Do(func() {
		h.stopAdmitting()
		h.webConns.close()
		if h.webTransport != nil {
			err = h.webTransport.Close()
		}
		err = errors.Join(err, h.udp.Close())
	})
	return err
}

func (h *Host) stopAdmitting() {
	h.shut(nil)
	if h.web != nil {
		h.web.Close()
	}
	h.admitting.Wait()
	h.webConns.stopAdmitting()
}
