package host

import (
	"errors"
	"net"
	"net/http"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/transport"
	"github.com/afterimage/afterimage/transport/websocket"
	"github.com/afterimage/afterimage/transport/webtransport"
)

var errBadToken = errors.New("the token is expired, used, or for another server or site")

func (h *Host) acceptUDP() {
	for {
		conn, err := h.udp.Accept(h.open)
		if err != nil {
			return
		}
		if claimed := h.seats.claim(conn.ClientID()); claimed != nil {
			h.handOver(conn, claimed, transport.UDP)
		} else {
			conn.Close()
		}
	}
}

func (h *Host) serveWebTransport() (err error) {
	var socket net.PacketConn
	if h.config.WebTransportAddr == "" {
		socket = h.udp.ShareWithQUIC()
	} else if socket, err = net.ListenPacket("udp", h.config.WebTransportAddr); err != nil {
		return err
	}
	h.webTransportAddr = unmapped(socket.LocalAddr().(*net.UDPAddr).AddrPort())
	h.webTransport, err = webtransport.Serve(socket, webtransport.Config{
		Admit:   h.admitBy(transport.WebTransport, func() {}),
		Knock:   h.handshakes.take,
		TLS:     h.config.WebTransportTLS,
		Timeout: h.udp.Timeout(),
	})
	return err
}

// serveWebSocket returns when the connection has ended. A refusal means that nothing has been written yet.
func (h *Host) serveWebSocket(w http.ResponseWriter, r *http.Request, from caller) error {
	if !h.config.offers(transport.WebSocket) {
		return refusef(http.StatusNotFound, "the server does not offer WebSocket")
	}
	settle, err := h.handshakes.take(from.addr)
	if err != nil {
		return err
	}
	defer settle()
	admit := h.admitBy(transport.WebSocket, settle)
	if err := websocket.Serve(h.webConns.life, w, r, h.udp.Timeout(), admit); err != nil {
		h.config.Logger.Debug("handshake failed", "from", from.addr, "error", err)
	}
	return nil
}

// admitBy returns the judge of tokens for a transport. It calls admitted for each one that it accepts.
func (h *Host) admitBy(kind transport.Kind, admitted func()) transport.Admit {
	return func(token, origin string) (func(afterimage.Conn), error) {
		claimed, err := h.redeem(token, origin)
		if err != nil {
			h.config.Logger.Debug("token refused", "transport", kind, "origin", origin, "reason", err)
			return nil, err
		}
		admitted()
		return func(conn afterimage.Conn) {
			if !h.webConns.add(conn, func() { h.handOver(conn, claimed, kind) }) {
				conn.Close()
				claimed.vacate()
			}
		}, nil
	}
}

// redeem spends a token. A page may use only what its own site was given, unless that site is listed.
func (h *Host) redeem(token, origin string) (*seat, error) {
	if h.open.Err() != nil {
		return nil, errShutdown
	}
	reserved := h.seats.find(token)
	if reserved == nil || origin != "" && origin != reserved.origin && !h.config.lists(origin) {
		return nil, errBadToken
	}
	if h.seats.claim(reserved.clientID) == nil {
		return nil, errBadToken
	}
	return reserved, nil
}

func (h *Host) handOver(conn afterimage.Conn, claimed *seat, kind transport.Kind) {
	h.config.Logger.Debug("connected", "client", claimed.clientID, "transport", kind)
	h.hand(&seatedConn{conn, claimed.vacate}, claimed.data)
}
