package host

import (
	"errors"
	"net"
	"net/http"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/carry"
	"github.com/afterimage/afterimage/internal/transport/websocket"
	"github.com/afterimage/afterimage/internal/transport/webtransport"
	"github.com/afterimage/afterimage/transport"
)

var errBadToken = errors.New("the token is expired, used, or for another server or site")

func (f *front) acceptUDP() {
	for {
		conn, err := f.udp.Accept(f.open)
		if err != nil {
			return
		}
		if claimed := f.seats.claim(conn.ClientID()); claimed != nil {
			if claimed.cork != nil {
				conn.SetCork(claimed.cork)
			}
			f.handOver(conn, claimed, transport.UDP)
		} else {
			conn.Close()
		}
	}
}

func (f *front) serveWebTransport() (err error) {
	var socket net.PacketConn
	if f.config.WebTransportAddr == "" {
		socket = f.udp.ShareWithQUIC()
	} else if socket, err = net.ListenPacket("udp", f.config.WebTransportAddr); err != nil {
		return err
	}
	f.webTransportAddr = unmapped(socket.LocalAddr().(*net.UDPAddr).AddrPort())
	f.webTransport, err = webtransport.Serve(socket, webtransport.Config{
		Admit:   f.admitBy(transport.WebTransport, func() {}),
		Knock:   f.handshakes.take,
		TLS:     f.config.WebTransportTLS,
		Timeout: f.udp.Timeout(),
	})
	return err
}

// serveWebSocket returns when the connection has ended. A refusal means that nothing has been written yet.
func (f *front) serveWebSocket(w http.ResponseWriter, r *http.Request, from caller) error {
	if !f.config.offers(transport.WebSocket) {
		return rooms.Refusef(http.StatusNotFound, "the server does not offer WebSocket")
	}
	settle, err := f.handshakes.take(from.addr)
	if err != nil {
		return err
	}
	defer settle()
	admit := f.admitBy(transport.WebSocket, settle)
	if err := websocket.Serve(f.webConns.life, w, r, f.udp.Timeout(), admit); err != nil {
		f.config.Logger.Debug("handshake failed", "from", from.addr, "error", err)
	}
	return nil
}

// admitBy returns the judge of tokens for a transport. It calls admitted for each one that it accepts.
func (f *front) admitBy(kind transport.Kind, admitted func()) carry.Admit {
	return func(token, origin string) (func(afterimage.Conn), error) {
		claimed, err := f.redeem(token, origin)
		if err != nil {
			f.config.Logger.Debug("token refused", "transport", kind, "origin", origin, "reason", err)
			return nil, err
		}
		admitted()
		return func(conn afterimage.Conn) {
			if !f.webConns.add(conn, func() { f.handOver(conn, claimed, kind) }) {
				conn.Close()
				claimed.vacate()
			}
		}, nil
	}
}

// redeem spends a token. A page may use only what its own site was given, unless that site is listed.
func (f *front) redeem(token, origin string) (*seat, error) {
	if f.open.Err() != nil {
		return nil, errShutdown
	}
	reserved := f.seats.find(token)
	if reserved == nil || origin != "" && origin != reserved.origin && !f.config.lists(origin) {
		return nil, errBadToken
	}
	if f.seats.claim(reserved.clientID) == nil {
		return nil, errBadToken
	}
	return reserved, nil
}

func (f *front) handOver(conn afterimage.Conn, claimed *seat, kind transport.Kind) {
	f.config.Logger.Debug("connected", "client", claimed.clientID, "transport", kind)
	hand(claimed.door, &seatedConn{conn, claimed.vacate}, claimed.data)
}
