package host

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/async"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/internal/transport/udp"
	"github.com/afterimage/afterimage/internal/transport/websocket"
	"github.com/afterimage/afterimage/internal/transport/webtransport"
	"github.com/afterimage/afterimage/transport"
)

var errBadToken = errors.New("the token is expired, used, or for another server or site")

func (e *endpoint) acceptUDP() {
	for {
		conn, err := e.udp.Accept(e.admitting)
		if err != nil {
			return
		}
		if claimed := e.seats.claim(conn.ClientID()); claimed != nil {
			conn.SetCork(claimed.Cork)
			e.accept(conn, claimed, transport.UDP)
		} else {
			conn.Close()
		}
	}
}

func (e *endpoint) serveWebTransport() (err error) {
	var socket net.PacketConn
	if e.config.WebTransportAddr == "" {
		socket = e.udp.ShareWithQUIC()
	} else if socket, err = net.ListenPacket("udp", e.config.WebTransportAddr); err != nil {
		return err
	}
	e.webTransportAddr = udp.LocalAddr(socket)
	e.webTransport, err = webtransport.Serve(socket, webtransport.Config{
		Admit:          e.admitter(transport.WebTransport, func() {}),
		BeginHandshake: e.handshakes.take,
		TLS:            e.config.WebTransportTLS,
		Timeout:        e.udp.Timeout(),
	})
	return err
}

// serveWebSocket returns when the connection has ended. A refusal means that nothing has been written yet.
func (e *endpoint) serveWebSocket(w http.ResponseWriter, r *http.Request, from caller) error {
	if !e.config.offers(transport.WebSocket) {
		return rooms.Refusef(http.StatusNotFound, "the server does not offer WebSocket")
	}
	done, err := e.handshakes.take(from.addr)
	if err != nil {
		return err
	}
	defer done()
	admit := e.admitter(transport.WebSocket, done)
	if err := websocket.Serve(e.webConns.ctx, w, r, e.udp.Timeout(), admit); err != nil {
		e.config.Logger.Debug("handshake failed", "from", from.addr, "error", err)
	}
	return nil
}

// admitter returns a transport's check of tokens. It calls admitted for each one that it accepts.
func (e *endpoint) admitter(kind transport.Kind, admitted func()) join.Admit {
	return func(token, origin string) (func(*async.Conn), error) {
		claimed, err := e.redeem(token, origin)
		if err != nil {
			e.config.Logger.Debug("token refused", "transport", kind, "origin", origin, "reason", err)
			return nil, err
		}
		admitted()
		return func(conn *async.Conn) {
			if !e.webConns.add(conn, func() { e.accept(conn, claimed, kind) }) {
				conn.Close()
				claimed.release()
			}
		}, nil
	}
}

// redeem spends a token. A page may use only what its own site was given, unless that site is listed.
func (e *endpoint) redeem(token, origin string) (*seat, error) {
	if e.admitting.Err() != nil {
		return nil, errShutdown
	}
	reserved := e.seats.find(token)
	if reserved == nil || origin != "" && origin != reserved.origin && !e.config.allowsListed(origin) {
		return nil, errBadToken
	}
	if e.seats.claim(reserved.clientID) == nil {
		return nil, errBadToken
	}
	return reserved, nil
}

func (e *endpoint) accept(conn afterimage.Conn, claimed *seat, kind transport.Kind) {
	e.config.Logger.Debug("connected", "client", claimed.clientID, "transport", kind)
	data, keepSeat := claimed.account.Data, func(session string) link.Seat { return e.seats.keep(claimed, session) }
	if claimed.secret != nil {
		data = resumption(claimed.secret)
	}
	acceptOrResume(claimed.Acceptor, &hookedConn{conn, claimed.release, keepSeat, e.linger}, data)
}

// linger runs a connection that its server has let go of. Close waits for it.
func (e *endpoint) linger(interval time.Duration, poll func(time.Time) bool) {
	done, _ := e.lingering.take(netip.Addr{}) // it has no limit
	go func() {
		defer done()
		for !poll(time.Now()) {
			time.Sleep(interval)
		}
	}()
}
