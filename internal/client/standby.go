package client

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/client/redial"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// A standby is a session that the client may move to.
type standby struct {
	*redial.Search
	*session // nil until the search has found the room
	terms    *terms
	// awaitedSince is when its server last sent a packet, or had no reason to.
	awaitedSince time.Time
}

type noListener struct{}

func (noListener) Sampled(*replica.Entity, int64) {}
func (noListener) Departed(*replica.Entity)       {}

// planStandbys keeps a standby for the region ahead, and one for the current region while that is failing.
func (c *Client) planStandbys() {
	m, region := c.migration, c.replica.Region
	wanted := func(room string) bool { return room == region.Toward || room == region.Room && m.failing }
	m.standbys = slices.DeleteFunc(m.standbys, func(sb *standby) bool {
		unwanted := !wanted(sb.Room) && !sb.live()
		if unwanted {
			sb.close()
		}
		return unwanted
	})
	for _, room := range [...]string{region.Toward, region.Room} {
		if room != "" && wanted(room) && m.standbyFor(room) == nil {
			m.standbys = append(m.standbys, &standby{Search: m.dialer.Search(room, m.failing)})
		}
	}
}

func (m *migration) standbyFor(room string) *standby {
	if i := slices.IndexFunc(m.standbys, func(sb *standby) bool { return sb.Room == room }); i >= 0 {
		return m.standbys[i]
	}
	return nil
}

// live reports whether the standby's server has taken the player over.
func (sb *standby) live() bool { return sb.session != nil && sb.sync.Ready() }

func (sb *standby) close() {
	sb.Cancel()
	if sb.session != nil {
		_ = sb.conn.Close() // it is of no more use
	}
	sb.session = nil
}

func (c *Client) openStandby(sb *standby, conn link.Conn, welcome []byte) (err error) {
	if sb.terms = c.terms; !bytes.Equal(welcome, c.text) {
		if sb.terms, err = c.termsOf(welcome); err != nil {
			return err
		}
	}
	s := c.newSession(sb.terms)
	s.replica.Listener = noListener{}
	if err := s.makeHello(&sb.terms.welcome, true); err != nil {
		return err
	}
	s.connect(conn, &sb.terms.welcome)
	sb.session = s
	return nil
}

// updateStandby connects a standby, and reads what its server sends.
func (c *Client) updateStandby(sb *standby, now time.Time) error {
	m, region := c.migration, c.replica.Region
	if sb.session == nil {
		conn, welcome := sb.Poll(region.Servers, func() []byte {
			hello, _ := wire.Handshake{Schema: &c.own.Described, Resume: region.Ticket, Exact: c.config.ExactSchema}.Marshal()
			return hello // it has fitted before
		})
		if conn == nil {
			m.refusal = cmp.Or(sb.Refusal, m.refusal)
			return nil
		}
		if err := c.openStandby(sb, conn, welcome); err != nil {
			m.refusal = err
			_ = conn.Close()
			return nil //nolint:nilerr // another server may take the client
		}
		sb.awaitedSince, m.refusal = now, nil
	}
	sb.replica.DrawnFrame = sb.terms.cadence.Frame(int64(c.interpolator.Time))
	if err := sb.receive(&c.bytesIn); err != nil {
		return err
	}
	if sb.gotPacket || !sb.live() && !region.Left && !m.failing {
		sb.awaitedSince = now
	}
	if sb.ended != nil || now.Sub(sb.awaitedSince) > 2*regionSilence {
		sb.close()
	} else {
		// The secret is kept back until the move. Until the server has one, it takes any new connection as a new start.
		sb.beginPackets(now, false)
	}
	return nil
}
