package client

import (
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/client/redial"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// A standby is a session that the client may move to.
type standby struct {
	*redial.Search
	*session // nil until the search has found the room
	// agreed is set if this very connection was there when the client agreed to cross.
	agreed bool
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
	sb.session, sb.agreed = nil, false
}

// updateStandby connects a standby, and reads what its server sends.
func (c *Client) updateStandby(sb *standby, now time.Time) error {
	m, region := c.migration, c.replica.Region
	if sb.session == nil {
		conn := sb.Poll(region.Servers, func() []byte {
			hello, _ := wire.Handshake{Schema: c.welcome.Schema, Resume: region.Ticket, Exact: true}.Marshal() // as it has before
			return hello
		})
		if conn == nil {
			return nil
		}
		sb.session, sb.awaitedSince = c.newSession(), now
		sb.replica.Listener = noListener{}
		if err := sb.makeHello(&c.welcome, true); err != nil {
			return err
		}
		sb.connect(conn, &c.welcome)
	}
	sb.replica.DrawnFrame = c.replica.DrawnFrame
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
