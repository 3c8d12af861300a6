package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/internal/transport/udp"
	"github.com/afterimage/afterimage/internal/transport/webtransport"
	"github.com/afterimage/afterimage/transport"
)

var errShutdown = errors.New("the server is shutting down")

// A backend is what an endpoint admits clients to: one server, or rooms.
type backend interface {
	admit(context.Context, *rooms.Request) (*join.Reply, error)
	checkHealth(*health) (stalled bool)
}

// An endpoint is all that Host and Rooms share: the sockets, the routes, the limits and the seats.
type endpoint struct {
	backend backend
	config  Config
	url     string
	// publicURL is set in a fleet, where a client may have asked another server and needs absolute URLs.
	publicURL *url.URL

	seats      *seats
	handshakes *quota
	lingering  *quota
	joins      *joinRate

	web              *http.Server // nil with OwnHTTP
	udp              *udp.Listener
	webTransport     *webtransport.Server // nil unless offered
	webTransportAddr netip.AddrPort
	webConns         *webConns

	admitting                     context.Context // ends when no more clients are admitted
	endAdmitting                  context.CancelCauseFunc
	acceptLoops                   sync.WaitGroup
	draining                      atomic.Bool
	closeOnce, warnOfOtherAccount sync.Once
}

func (e *endpoint) listen(config Config, backend backend) error {
	config = config.withDefaults()
	addr, err := net.ResolveTCPAddr("tcp", config.Addr) // once, so that what is checked is what is bound
	if err != nil {
		return err
	}
	if err := config.check(addr.IP); err != nil {
		return err
	}
	listener, err := udp.Listen(cmp.Or(config.UDPAddr, addr.String()),
		udp.Config{MaxClients: config.MaxClients, Timeout: config.Timeout})
	if err != nil {
		return err
	}
	e.backend, e.config, e.udp, e.webConns = backend, config, listener, newWebConns()
	e.seats = newSeats(listener.MaxClients(), config.MaxClientsPerAddr)
	e.handshakes = newQuota("handshakes", "busy with handshakes", config.MaxHandshakes, config.MaxClientsPerAddr)
	e.lingering = newQuota("", "", math.MaxInt, math.MaxInt)
	e.joins = &joinRate{limit: config.MaxJoinsPerMinute}
	e.admitting, e.endAdmitting = context.WithCancelCause(context.Background())
	if err := e.start(addr); err != nil {
		e.Close()
		return err
	}
	config.warnIfUnguarded(addr.IP)
	config.Logger.Debug("listening", "url", e.url, "udp", e.UDPAddr())
	return nil
}

func (e *endpoint) start(addr *net.TCPAddr) error {
	if len(e.config.PublicAddrs) > 0 {
		if _, err := e.udp.Token(0, e.config.PublicAddrs...); err != nil {
			return fmt.Errorf("bad PublicAddrs: %w", err)
		}
	}
	e.acceptLoops.Go(e.acceptUDP)
	if e.config.offers(transport.WebTransport) {
		if err := e.serveWebTransport(); err != nil {
			return err
		}
	}
	if e.config.OwnHTTP {
		return nil
	}
	return e.serveHTTP(addr)
}

// URL returns what to give connect.Dial, with the bound port and the prefix. It is empty with OwnHTTP.
func (e *endpoint) URL() string { return e.url }

// UDPAddr returns the bound UDP address.
func (e *endpoint) UDPAddr() netip.AddrPort { return e.udp.Addr() }

// Clients counts those that are connected, hold a token or may yet resume. Any goroutine may call it.
func (e *endpoint) Clients() int { return e.seats.quota.used() }

// serve runs until ctx ends, drains if it is told to, and stops admitting. run must return when its context ends.
func (e *endpoint) serve(ctx context.Context, run func(context.Context)) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(e.admitting, stop)()
	run(running)
	if e.config.DrainTimeout > 0 {
		finishing, finish := context.WithTimeout(e.admitting, e.config.DrainTimeout)
		go func() {
			defer finish()
			_ = e.Drain(finishing) // whoever remains is told why when the server closes
		}()
		run(finishing)
	}
	e.stopAdmitting()
	if cause := context.Cause(e.admitting); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

// Drain refuses new joins for good and fails the health route, then waits until every client has left or ctx ends.
// The server must go on ticking meanwhile. Run calls it if Config.DrainTimeout is set.
func (e *endpoint) Drain(ctx context.Context) error {
	if !e.draining.Swap(true) {
		e.config.Logger.Info("draining", "clients", e.Clients())
	}
	return e.seats.quota.waitUntilUnused(ctx)
}

// Draining reports whether Drain has begun, so that a game can warn its players. Any goroutine may call it.
func (e *endpoint) Draining() bool { return e.draining.Load() }

func (e *endpoint) stopping() bool { return e.Draining() || e.admitting.Err() != nil }

// Close stops admitting clients, drops those that remain and releases the sockets. It waits up to 4 s for the
// last messages to arrive. A game that owns its loop closes its server first, so that clients learn the reason.
// Further calls do nothing.
func (e *endpoint) Close() (err error) {
	e.closeOnce.Do(func() {
		e.stopAdmitting()
		_ = e.lingering.waitUntilUnused(context.Background()) // each ends by itself
		e.webConns.close()
		if e.webTransport != nil {
			err = e.webTransport.Close()
		}
		err = errors.Join(err, e.udp.Close())
	})
	return err
}

func (e *endpoint) stopAdmitting() {
	e.endAdmitting(nil)
	if e.web != nil {
		e.web.Close()
	}
	e.acceptLoops.Wait()
	e.webConns.stopAdmitting()
}
