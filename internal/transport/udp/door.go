package udp

import (
	"bytes"
	"net/netip"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/transport/inbox"
	"github.com/afterimage/afterimage/internal/transport/netcode"
)

// maxTickets bounds the unexpired tokens on record. Beyond it new ones are ignored, as forgetting one is unsafe.
const maxTickets = 2 * maxMaxClients

// door runs the server's side of handshakes, on the goroutine that reads the socket.
//
// It keeps nonces unique under a token's key in three ways. Handshake packets count up from 1<<63 and a connection's
// from zero. A token opens one connection at most, even from the same address. And a token is good for one RunID.
type door struct {
	listener   *Listener
	challenger *netcode.Challenger
	sequence   uint64
	tickets    map[netcode.TokenID]*ticket
	pending    map[netip.AddrPort]*ticket
	swept      uint64 // Unix seconds
}

// ticket records a token that has been presented, until it expires.
type ticket struct {
	from     netip.AddrPort
	expires  uint64
	conn     *Conn     // waits for the handshake to end; nil once the token is spent
	deadline time.Time // for answering the last challenge
}

func newDoor(l *Listener) *door {
	return &door{
		listener:   l,
		challenger: netcode.NewChallenger(),
		sequence:   1 << 63,
		tickets:    map[netcode.TokenID]*ticket{},
		pending:    map[netip.AddrPort]*ticket{},
	}
}

// knock takes a packet from an address that is not connected.
func (d *door) knock(packet []byte, from netip.AddrPort) {
	switch netcode.KindOf(packet) {
	case netcode.Request:
		d.request(packet, from)
	case netcode.Response:
		d.response(packet, from)
	}
}

func (d *door) request(packet []byte, from netip.AddrPort) {
	l, now := d.listener, d.listener.unixNow()
	claim, ok := netcode.OpenRequest(packet, &l.config.Key, ProtocolID, now)
	if !ok || !slices.Contains(claim.Servers, l.addr) || !bytes.HasPrefix(claim.UserData[:], l.runID[:]) {
		return
	}
	connected, full := l.vacancy(claim.ClientID)
	if connected {
		return
	}
	d.sweep(now)
	t := d.ticketFor(&claim, from)
	if t == nil || t.conn == nil || t.from != from {
		return
	}
	if full {
		d.reply(t.conn, netcode.Denied, nil)
		return
	}
	t.deadline = time.Now().Add(t.conn.timeout)
	d.pending[from] = t
	d.reply(t.conn, netcode.Challenge, d.challenger.Challenge(&claim.Grant))
}

func (d *door) response(packet []byte, from netip.AddrPort) {
	t := d.pending[from]
	if t == nil || t.conn.timeout >= 0 && time.Now().After(t.deadline) {
		return
	}
	conn := t.conn
	if _, body, ok := conn.opener.Open(packet); !ok || !d.challenger.Verify(body, conn.clientID) {
		return
	}
	switch connected, full := d.listener.vacancy(conn.clientID); {
	case connected:
	case full:
		d.reply(conn, netcode.Denied, nil)
	default:
		t.conn = nil
		delete(d.pending, from)
		d.listener.seat(conn)
	}
}

func (d *door) ticketFor(claim *netcode.Claim, from netip.AddrPort) *ticket {
	if known := d.tickets[claim.ID]; known != nil || len(d.tickets) >= maxTickets {
		return known
	}
	t := &ticket{from: from, expires: claim.Expires, conn: &Conn{
		clientID: claim.ClientID,
		remote:   from,
		timeout:  time.Duration(claim.TimeoutSeconds) * time.Second,
		inbox:    inbox.New(inbox.ServerBacklog),
		opener:   netcode.NewCipher(&claim.ClientKey, ProtocolID),
		sealer:   netcode.NewCipher(&claim.ServerKey, ProtocolID),
		outbox:   &d.listener.outbox,
		write:    d.listener.outbox.writerTo(from),
	}}
	d.tickets[claim.ID] = t
	return t
}

func (d *door) reply(conn *Conn, kind netcode.Kind, body []byte) {
	conn.write(conn.sealer.Seal(conn.packet[:0], kind, d.sequence, body), nil)
	d.sequence++
}

// sweep forgets expired tokens, at most once a second.
func (d *door) sweep(now uint64) {
	if now == d.swept {
		return
	}
	d.swept = now
	for id, t := range d.tickets {
		if t.expires > now {
			continue
		}
		delete(d.tickets, id)
		if d.pending[t.from] == t {
			delete(d.pending, t.from)
		}
	}
}
