package server

import (
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/snapshot"
)

// lingerTime bounds the wait for a client to get its last messages.
const lingerTime = 3 * time.Second

// A lingering is the connection of a peer that was sent away, until its reliable messages have arrived.
type lingering struct {
	tail     *snapshot.Tail
	conn     link.Conn
	reason   string
	interval time.Duration
	until    time.Time
	ack      link.Ack
}

// Kick disconnects the peer and tells it why, after the reliable messages that were sent to it.
func (p *Peer) Kick(reason string) {
	if p.moved || p.err != nil {
		return
	}
	s := p.server
	var tail *snapshot.Tail
	if p.lost == nil {
		tail = p.sender.Finish(s.pipeline.workers[0])
	}
	if tail == nil {
		p.disconnect(reason)
		return
	}
	p.endSession()
	p.err = &wire.DisconnectError{Reason: reason}
	l := &lingering{tail: tail, conn: p.conn, reason: reason, interval: s.source.Cadence.Duration(1)}
	if conn, ok := p.conn.(link.Lingerer); ok {
		conn.Linger(l.interval, l.poll)
	} else {
		s.lingering = append(s.lingering, l)
	}
}

// disconnect is Kick for a peer whose messages are too many to wait for.
func (p *Peer) disconnect(reason string) {
	if !p.moved {
		p.end(&wire.DisconnectError{Reason: reason}, reason)
	}
}

func (l *lingering) poll(now time.Time) (closed bool) {
	if l.until.IsZero() {
		l.until = now.Add(lingerTime)
	}
	if l.readAcks() && !l.tail.Done() && now.Before(l.until) {
		l.tail.Send(now, l.interval, l.conn)
		return false
	}
	l.close()
	return true
}

// readAcks reports false once the client has gone.
func (l *lingering) readAcks() bool {
	for range link.Window {
		packet, arrived, err := l.conn.Receive()
		if packet == nil {
			return err == nil
		}
		if _, err := wire.ParseClientHeader(packet, &l.ack); err != nil {
			return false
		}
		l.tail.Acknowledge(&l.ack, arrived)
	}
	return true
}

func (l *lingering) close() { link.CloseWith(l.conn, wire.AppendServerDisconnect(nil, l.reason)) }

func (s *Server) pollLingering(now time.Time) {
	s.lingering = slices.DeleteFunc(s.lingering, func(l *lingering) bool { return l.poll(now) })
}

// endLingering gives each a last try, since no more ticks may come.
func (s *Server) endLingering() {
	for _, l := range s.lingering {
		l.tail.Send(s.now.Add(l.interval), l.interval, l.conn)
		l.close()
	}
	s.lingering = nil
}
