package afterimage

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

// What a server can make one frame do. The rest waits for the next.
const (
	maxPacketsPerUpdate = 2 * link.Window
	// maxWorkPerUpdate is in bytes: once for decoding state, and once for inflating messages.
	maxWorkPerUpdate = 64 << 20
)

// A leg is a client's session with one server. In a world of several servers, a client goes through many.
type leg struct {
	conn    Conn
	hello   []byte
	secret  []byte // with which to resume
	replica *replica.Replica
	sync    *clock.Sync
	uplink  *uplink.Sender
	ack     link.Ack
	// heard is set if the last receive had a packet, and ended is why there will be no more.
	heard bool
	ended error
}

func (c *Client) newLeg() *leg {
	l := &leg{replica: replica.New(&c.schema.described, c.cadence), sync: clock.NewSync(c.cadence)}
	l.replica.MaxBytes = c.config.MaxStateBytes
	return l
}

// start puts the leg on a connection to a server that has given a welcome.
func (l *leg) start(conn Conn, welcome *wire.Handshake) (err error) {
	hello, streams := wire.Handshake{Schema: welcome.Schema}, wire.FirstChannel+len(welcome.Schema.Channels)
	if welcome.ResumeSeconds > 0 {
		l.secret = make([]byte, uplink.SessionBytes)
		rand.Read(l.secret)
		hello.Resume = l.secret
	}
	if l.hello, err = hello.Marshal(); err != nil {
		return fmt.Errorf("afterimage: %w", err)
	}
	if welcome.Region {
		l.replica.ExpectRegion()
		streams++
	}
	l.conn, l.uplink = conn, uplink.NewSender(streams, welcome.MaxDatagram, welcome.Schema.TickRate)
	l.uplink.Send = conn.Send
	return nil
}

// receive decodes what has arrived, and adds its size to bytes. An error is the server's goodbye or its fault.
func (l *leg) receive(bytes *int64) error {
	l.replica.Work, l.heard = 0, false
	for n := 0; n < maxPacketsPerUpdate && l.replica.Work < maxWorkPerUpdate; n++ {
		packet, arrived, err := l.conn.Receive()
		if packet == nil {
			l.ended = err
			return nil
		}
		*bytes += int64(len(packet))
		header, ok, err := l.replica.Receive(packet, arrived)
		if err != nil {
			return err
		}
		if l.heard = true; ok && header.Fresh {
			l.sync.Observe(header.Frame, arrived)
		}
		if ok && len(l.replica.MessageAck) > 0 {
			if _, valid := l.ack.Parse(l.replica.MessageAck); !valid {
				return wire.ErrDamaged
			}
			l.uplink.Acknowledge(&l.ack, arrived)
		}
	}
	return nil
}

// beginReport starts the packets of an update.
func (l *leg) beginReport(now time.Time, withSecret bool) {
	l.replica.Ack(&l.ack, now)
	l.uplink.Begin(&l.ack, l.heard)
	if withSecret && l.heard && l.secret != nil && !l.replica.Status.Resumable {
		l.uplink.Session(l.secret)
	}
}
