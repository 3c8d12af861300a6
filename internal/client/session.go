package client

import (
	"crypto/rand"
	"fmt"
	"time"

	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// What a server can make one Update do. The rest waits for the next.
const (
	maxPacketsPerUpdate = 2 * link.Window
	// maxWorkPerUpdate is in bytes: once for decoding state, and once for inflating messages.
	maxWorkPerUpdate = 64 << 20
)

// A session is the client's state for one server. In a world of several servers, a client goes through many.
type session struct {
	firstSeq int64
	conn     link.Conn
	hello    []byte
	secret   []byte // with which to resume
	replica  *replica.Replica
	sync     *clock.Sync
	uplink   *uplink.Sender
	ack      link.Ack
	observer Observer // nil unless the client is headless
	// gotPacket is set if the last receive had a packet, and ended is why there will be no more.
	gotPacket bool
	ended     error
}

func (c *Client) newSession(agreed *terms) *session {
	s := &session{firstSeq: agreed.types.FirstSeq, sync: clock.NewSync(agreed.cadence)}
	s.replica = replica.New(agreed.welcome.Schema, agreed.cadence, s.firstSeq)
	s.replica.MaxBytes = c.config.MaxStateBytes
	if c.config.PlaybackWindow > 0 {
		s.replica.KeptFrames = int64(agreed.cadence.Frames(c.config.PlaybackWindow)) + 1
	}
	return s
}

// makeHello sets the hello, with a new secret if the welcome offers to resume. A client can resume only
// with the exact schema that it has bound.
func (s *session) makeHello(welcome *wire.Handshake, exact bool) (err error) {
	if welcome.ResumeSeconds > 0 {
		s.secret = make([]byte, uplink.SessionBytes)
		rand.Read(s.secret)
	}
	if s.hello, err = (wire.Handshake{Schema: welcome.Schema, Resume: s.secret, Exact: exact}).Marshal(); err != nil {
		return fmt.Errorf("afterimage: %w", err)
	}
	return nil
}

// connect puts the session on a connection to a server that has given a welcome.
func (s *session) connect(conn link.Conn, welcome *wire.Handshake) {
	streams := wire.FirstChannel + len(welcome.Schema.Channels)
	if welcome.Region {
		s.replica.ExpectRegion()
		streams++
	}
	s.conn, s.uplink = conn, uplink.NewSender(streams, welcome.MaxDatagram, welcome.Schema.TickRate, s.firstSeq)
	s.uplink.Send = conn.Send
}

// receive decodes what has arrived, and adds its size to bytes. An error is the server's disconnect or its fault.
func (s *session) receive(bytes *int64) error {
	s.replica.Work, s.gotPacket = 0, false
	for n := 0; n < maxPacketsPerUpdate && s.replica.Work < maxWorkPerUpdate; n++ {
		packet, arrived, err := s.conn.Receive()
		if packet == nil {
			s.ended = err
			return nil
		}
		*bytes += int64(len(packet))
		if err := s.decode(packet, arrived); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) decode(packet []byte, arrived time.Time) error {
	header, ok, err := s.replica.Receive(packet, arrived)
	if err != nil {
		return err
	}
	s.gotPacket = true
	if ok && header.Fresh {
		s.sync.Observe(header.Frame, arrived)
		s.sync.SetSpeed(s.replica.Status.Speed(), arrived)
	}
	if s.observer != nil {
		s.observer.Packet(len(packet), arrived, ok && header.Fresh)
	}
	if ok && len(s.replica.MessageAck) > 0 {
		if _, valid := s.ack.Parse(s.replica.MessageAck); !valid {
			return wire.ErrDamaged
		}
		s.uplink.Acknowledge(&s.ack, arrived)
	}
	return nil
}

// beginPackets starts the packets of an update.
func (s *session) beginPackets(now time.Time, withSecret bool) {
	s.replica.Ack(&s.ack, now)
	s.uplink.Begin(&s.ack, s.gotPacket)
	if withSecret && s.gotPacket && s.secret != nil && !s.replica.Status.Resumable {
		s.uplink.Session(s.secret)
	}
}
