package udp

import (
	"net/netip"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/transport/inbox"
	"github.com/afterimage/afterimage/internal/transport/netcode"
)

// maxTokenEntries bounds the unexpired tokens on record. Beyond it new ones are ignored, lest one be used twice.
const maxTokenEntries = 2 * maxMaxClients

// handshaker runs the server's side of handshakes, on the goroutine that reads the socket.
//
// It keeps nonces unique under a token's key in three ways. Handshake packets count up from 1<<63 and a connection's
// from zero. A token opens one connection at most, even from the same address. And a token is good for one Listener.
type handshaker struct {
	listener   *Listener
	challenger *netcode.Challenger
	sequence   uint64
	tokens     map[netcode.TokenID]*tokenEntry
	pending    map[netip.AddrPort]*tokenEntry
	swept      uint64 // Unix seconds
}

// tokenEntry records a token that has been presented, until it expires.
type tokenEntry struct {
	from     netip.AddrPort
	expires  uint64
	conn     *Conn     // waits for the handshake to end; nil once the token is spent
	deadline time.Time // for answering the last challenge
}

func newHandshaker(l *Listener) *handshaker {
	return &handshaker{
		listener:   l,
		challenger: netcode.NewChallenger(),
		sequence:   1 << 63,
		tokens:     map[netcode.TokenID]*tokenEntry{},
		pending:    map[netip.AddrPort]*tokenEntry{},
	}
}

// handle takes a packet from an address that is not connected.
func (h *handshaker) handle(packet []byte, from netip.AddrPort, local netip.Addr) {
	switch netcode.KindOf(packet) {
	case netcode.Request:
		h.request(packet, from, local)
	case netcode.Response:
		h.response(packet, from)
	}
}

func (h *handshaker) request(packet []byte, from netip.AddrPort, local netip.Addr) {
	l, now := h.listener, h.listener.unixNow()
	claim, ok := netcode.OpenRequest(packet, &l.key, ProtocolID, now)
	if !ok || !slices.Contains(claim.Servers, l.addr) {
		return
	}
	connected, full := l.slotStatus(claim.ClientID)
	if connected {
		return
	}
	h.sweep(now)
	t := h.entryFor(&claim, from, local)
	if t == nil || t.conn == nil || t.from != from {
		return
	}
	if full {
		h.reply(t.conn, netcode.Denied, nil)
		return
	}
	t.deadline = time.Now().Add(t.conn.timeout)
	h.pending[from] = t
	h.reply(t.conn, netcode.Challenge, h.challenger.Challenge(claim.ClientID))
}

func (h *handshaker) response(packet []byte, from netip.AddrPort) {
	t := h.pending[from]
	if t == nil || t.conn.timeout >= 0 && time.Now().After(t.deadline) {
		return
	}
	conn := t.conn
	if _, body, ok := conn.opener.Open(packet); !ok || !h.challenger.Verify(body, conn.clientID) {
		return
	}
	switch connected, full := h.listener.slotStatus(conn.clientID); {
	case connected:
	case full:
		h.reply(conn, netcode.Denied, nil)
	default:
		t.conn = nil
		delete(h.pending, from)
		h.listener.add(conn)
	}
}

func (h *handshaker) entryFor(claim *netcode.Claim, from netip.AddrPort, local netip.Addr) *tokenEntry {
	if known := h.tokens[claim.ID]; known != nil || len(h.tokens) >= maxTokenEntries {
		return known
	}
	t := &tokenEntry{from: from, expires: claim.Expires, conn: &Conn{
		clientID: claim.ClientID,
		remote:   from,
		timeout:  time.Duration(claim.TimeoutSeconds) * time.Second,
		inbox:    inbox.New(inbox.ServerBacklog),
		opener:   netcode.NewCipher(&claim.ClientKey, ProtocolID),
		sealer:   netcode.NewCipher(&claim.ServerKey, ProtocolID),
		sender:   &h.listener.sender,
		write:    h.listener.sender.writerTo(from, local),
	}}
	h.tokens[claim.ID] = t
	return t
}

func (h *handshaker) reply(conn *Conn, kind netcode.Kind, body []byte) {
	conn.write(conn.sealer.Seal(conn.packet[:0], kind, h.sequence, body), nil)
	h.sequence++
}

// sweep forgets expired tokens, at most once a second.
func (h *handshaker) sweep(now uint64) {
	if now == h.swept {
		return
	}
	h.swept = now
	for id, t := range h.tokens {
		if t.expires > now {
			continue
		}
		delete(h.tokens, id)
		if h.pending[t.from] == t {
			delete(h.pending, t.from)
		}
	}
}
