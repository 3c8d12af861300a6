// Package host puts a server on the network: it serves the join route, accepts connections and runs the ticks.
//
// [ListenAndServe] does it all with no configuration. [Listen] takes a [Config], and its [Host] can either
// [Host.Run] the ticks or leave them to the game, which may time them with a [Pacer].
package host

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/join"
	"github.com/afterimage/afterimage/transport/udp"
)

const (
	shutdownReason = "the server is shutting down"
	httpTimeout    = 30 * time.Second
)

// Server is what a Host runs, usually an *afterimage.Server. Greet and Accept are called from any goroutine.
type Server interface {
	TickRate() int
	Greet(hello []byte) (welcome []byte, err error)
	Accept(conn afterimage.Conn, data any)
	Tick(now time.Time, step func(*afterimage.Step))
	Close(reason string, step func(*afterimage.Step))
}

// Host is a Server's presence on the network. It admits clients from Listen until Close.
type Host struct {
	server Server
	config Config
	pacer  *Pacer
	seats  *seats
	udp    *udp.Listener
	web    *http.Server // nil with OwnHTTP
	url    string

	open      context.Context // ends when no more clients are admitted
	shut      context.CancelCauseFunc
	admitting sync.WaitGroup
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
	config.Addr = cmp.Or(config.Addr, defaultAddr)
	addr, err := net.ResolveTCPAddr("tcp", config.Addr) // once, so that what is checked is what is bound
	if err != nil {
		return nil, fmt.Errorf("host: %w", err)
	}
	if err := config.check(addr.IP); err != nil {
		return nil, err
	}
	listener, err := udp.Listen(addr.String(), udp.Config{MaxClients: config.MaxClients, Timeout: config.Timeout})
	if err != nil {
		return nil, fmt.Errorf("host: %w", err)
	}
	h := &Host{
		server: server,
		config: config,
		pacer:  NewPacer(server.TickRate()),
		seats:  newSeats(listener.MaxClients()),
		udp:    listener,
	}
	h.open, h.shut = context.WithCancelCause(context.Background())
	if err := h.start(addr); err != nil {
		h.Close()
		return nil, fmt.Errorf("host: %w", err)
	}
	return h, nil
}

// URL returns what to give connect.Dial, with the bound port. It is empty with OwnHTTP.
func (h *Host) URL() string { return h.url }

// MissedTicks returns [Pacer.Missed] for the ticks of Run. Any goroutine may call it.
func (h *Host) MissedTicks() int64 { return h.pacer.Missed() }

// Run calls step once a tick, on the calling goroutine, until ctx ends or the Host is closed. It then closes the
// server, which runs step a last time with every peer leaving, and the Host. A clean shutdown returns nil.
func (h *Host) Run(ctx context.Context, step func(*afterimage.Step)) error {
	defer h.Close() // also if step panics
	ticking, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(h.open, stop)()
	for h.pacer.Wait(ticking) == nil {
		h.server.Tick(time.Now(), step)
	}
	h.stopAdmitting()
	h.server.Close(shutdownReason, step)
	if cause := context.Cause(h.open); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

// Close stops admitting clients, drops those that remain and releases the sockets. A game that owns its loop closes
// its server first, so that clients learn the reason. Further calls do nothing.
func (h *Host) Close() error {
	h.stopAdmitting()
	return h.udp.Close()
}

func (h *Host) stopAdmitting() {
	h.shut(nil)
	if h.web != nil {
		h.web.Close()
	}
	h.admitting.Wait()
}

func (h *Host) start(addr *net.TCPAddr) error {
	if len(h.config.PublicAddrs) > 0 {
		if _, err := h.udp.Token(0, h.config.PublicAddrs...); err != nil {
			return fmt.Errorf("bad PublicAddrs: %w", err)
		}
	}
	h.admitting.Go(h.acceptConns)
	if h.config.OwnHTTP {
		return nil
	}
	return h.serveRoute(addr)
}

func (h *Host) serveRoute(addr *net.TCPAddr) error {
	listener, err := net.Listen("tcp", addr.String())
	if err != nil {
		return err
	}
	h.url = h.config.url(listener.Addr().(*net.TCPAddr))
	if h.config.TLS != nil {
		listener = tls.NewListener(listener, h.config.TLS)
	}
	mux := http.NewServeMux()
	mux.Handle(join.Path, h)
	h.web = &http.Server{Handler: mux, ReadTimeout: httpTimeout, WriteTimeout: httpTimeout, MaxHeaderBytes: 64 << 10}
	h.admitting.Go(func() {
		h.shut(fmt.Errorf("host: the join route failed: %w", h.web.Serve(listener))) // ignored if shut already
	})
	return nil
}

func (h *Host) acceptConns() {
	for {
		conn, err := h.udp.Accept(h.open)
		if err != nil {
			return
		}
		if data, ok := h.seats.claim(conn.ClientID()); ok {
			h.hand(h.seats.heldBy(conn), data)
		} else {
			conn.Close()
		}
	}
}
