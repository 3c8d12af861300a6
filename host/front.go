package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// A tenant is what stands behind a front: one server, or rooms.
type tenant interface {
	admit(context.Context, *rooms.Request) (*join.Reply, error)
	examine(*health) (stalled bool)
}

// A front is all that Host and Rooms share: the sockets, the routes, the limits and the seats.
type front struct {
	tenant tenant
	config Config
	url    string
	// public is set in a fleet, where a client may have asked another server and needs absolute URLs.
	public *url.URL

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
	closing   sync.Once
}

func (f *front) listen(config Config, behind tenant) error {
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
	f.tenant, f.config, f.udp, f.webConns = behind, config, listener, newWebConns()
	f.seats = newSeats(listener.MaxClients(), config.MaxClientsPerAddr)
	f.handshakes = newQuota("handshakes", "busy with handshakes", config.MaxHandshakes, config.MaxClientsPerAddr)
	f.joins = &joinRate{limit: config.MaxJoinsPerMinute}
	f.open, f.shut = context.WithCancelCause(context.Background())
	if err := f.start(addr); err != nil {
		f.Close()
		return err
	}
	config.warnIfUnguarded(addr.IP)
	config.Logger.Debug("listening", "url", f.url, "udp", f.UDPAddr())
	return nil
}

func (f *front) start(addr *net.TCPAddr) error {
	if len(f.config.PublicAddrs) > 0 {
		if _, err := f.udp.Token(0, f.config.PublicAddrs...); err != nil {
			return fmt.Errorf("bad PublicAddrs: %w", err)
		}
	}
	f.admitting.Go(f.acceptUDP)
	if f.config.offers(transport.WebTransport) {
		if err := f.serveWebTransport(); err != nil {
			return err
		}
	}
	if f.config.OwnHTTP {
		return nil
	}
	return f.serveHTTP(addr)
}

// URL returns what to give connect.Dial, with the bound port and the prefix. It is empty with OwnHTTP.
func (f *front) URL() string { return f.url }

// UDPAddr returns the bound UDP address.
func (f *front) UDPAddr() netip.AddrPort { return f.udp.Addr() }

// Clients counts those that are connected or hold a token. Any goroutine may call it.
func (f *front) Clients() int { return f.seats.quota.used() }

// serve runs until ctx ends, drains if it is told to, and stops admitting. run must return when its context ends.
func (f *front) serve(ctx context.Context, run func(context.Context)) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(f.open, stop)()
	run(running)
	if f.config.DrainTimeout > 0 {
		finishing, finish := context.WithTimeout(f.open, f.config.DrainTimeout)
		go func() {
			defer finish()
			_ = f.Drain(finishing) // whoever remains is told why when the server closes
		}()
		run(finishing)
	}
	f.stopAdmitting()
	if cause := context.Cause(f.open); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

// Drain refuses new joins for good and fails the health route, then waits until every client has left or ctx ends.
// The server must go on ticking meanwhile. Run calls it if Config.DrainTimeout is set.
func (f *front) Drain(ctx context.Context) error {
	if !f.draining.Swap(true) {
		f.config.Logger.Info("draining", "clients", f.Clients())
	}
	return f.seats.quota.waitUntilUnused(ctx)
}

// Draining reports whether Drain has begun, so that a game can warn its players. Any goroutine may call it.
func (f *front) Draining() bool { return f.draining.Load() }

// Close stops admitting clients, drops those that remain and releases the sockets. It waits up to a second for the
// last payloads to leave. A game that owns its loop closes its server first, so that clients learn the reason.
// Further calls do nothing.
func (f *front) Close() (err error) {
	f.closing.Do(func() {
		f.stopAdmitting()
		f.webConns.close()
		if f.webTransport != nil {
			err = f.webTransport.Close()
		}
		err = errors.Join(err, f.udp.Close())
	})
	return err
}

func (f *front) stopAdmitting() {
	f.shut(nil)
	if f.web != nil {
		f.web.Close()
	}
	f.admitting.Wait()
	f.webConns.stopAdmitting()
}
