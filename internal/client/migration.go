package client

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/client/redial"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// A region sends several times a second. After this much silence, the client looks for it on other servers.
const regionSilence = time.Second

// replyTimeout is how long a crossing waits for replies, which the next server could not give.
const replyTimeout = time.Second

// A migration takes a client from server to server, in a world of several. It holds a standby session to each region
// that may take the player over: the one ahead, and the current one if that seems to have failed. A server that sends
// on a standby has the player, and the client moves to it once it has loaded all that is in view.
type migration struct {
	dialer   *redial.RoomDialer
	standbys []*standby

	lastPacketAt time.Time
	// failing is set while the session's region seems to have failed.
	failing bool
	// readyFor is the crossing that the client has agreed to.
	readyFor int64
	// askedAt is when the server asked for the crossing that is pending.
	askedAt time.Time
	// While holding, messages wait until it is known which server they are for.
	holding     bool
	held        []*message.Outgoing
	heldBytes   int
	interrupted bool
	// refusal is why the last server that was asked would not have the client, if it said so.
	refusal error
}

// Interrupted reports whether the last Update carried on after the failure of a server.
func (c *Client) Interrupted() bool { return c.migration != nil && c.migration.interrupted }

// migrate follows each receive. An error means that no server has the player any more.
func (c *Client) migrate(now time.Time) error {
	m, region := c.migration, c.replica.Region
	if c.gotPacket || m.lastPacketAt.IsZero() {
		m.lastPacketAt = now
	}
	if region.Room == "" {
		return c.ended
	}
	silence := now.Sub(m.lastPacketAt)
	m.failing = region.Stalled || silence > regionSilence || c.conn.(*redial.Conn).Broken()
	c.planStandbys()
	for _, sb := range m.standbys {
		if err := c.updateStandby(sb, now); err != nil {
			return err
		}
		if sb.session != nil && sb.gotPacket {
			m.lastPacketAt, silence = now, 0
		}
		if c.mayMoveTo(sb) {
			c.moveTo(sb)
			return nil
		}
	}
	if c.ended != nil && silence > m.dialer.Grace {
		return errors.Join(fmt.Errorf("%w, and no other server took over within %v", c.ended, m.dialer.Grace), m.refusal)
	}
	c.prepareCrossing(now)
	return nil
}

// resumeAnywhere lets a session resume by way of any server in its region status.
func (m *migration) resumeAnywhere(s *session, conn *redial.Conn) {
	tries := 0
	conn.Dial = func() redial.Attempt {
		tries++
		return m.dialer.DialNth(s.replica.Region.Servers, tries-1, s.replica.Region.Room, s.hello)
	}
	s.conn, s.uplink.Send = conn, conn.Send
}

// mayMoveTo waits until nothing on screen would have to go, and the last server's messages have all been shown.
func (c *Client) mayMoveTo(sb *standby) bool {
	if !sb.live() || sb.replica.LoadedFrame == 0 || sb.replica.Region.Room == "" {
		return false
	}
	// Neither a server that has gone silent nor two whose ticks have drifted apart may keep the client waiting.
	ahead := float64(sb.terms.cadence.Tick(sb.replica.LoadedFrame)) - c.interpolator.Time
	reached := ahead <= 0 || c.renderStopped || ahead > c.cadence.Ticks(regionSilence)
	return reached && (c.hasLeft() || c.migration.failing || sb.Room == c.replica.Region.Room)
}

func (c *Client) hasLeft() bool {
	return c.replica.Region.Left && !c.replica.Messages.HoldsFrom(wire.FirstChannel) && !c.replica.Messages.HoldsFieldChange()
}

func (c *Client) moveTo(sb *standby) {
	m := c.migration
	m.interrupted = !sb.replica.Region.Seamless || !c.hasLeft()
	if m.interrupted {
		c.recorder.Restart(sb.replica.Status.PressesRun)
	}
	c.recorder.TranslateRefs(c.netIDsOn(sb.session))
	for _, other := range m.standbys {
		if other != sb {
			other.close()
		}
	}
	_ = c.conn.Close() // with no disconnect packet, which would end the player
	c.session, m.standbys, m.readyFor, m.failing = sb.session, nil, 0, false
	m.resumeAnywhere(c.session, &redial.Conn{Inner: c.conn, Grace: m.dialer.Grace, Now: m.dialer.Now})
	if sb.terms != c.terms {
		c.rebind(sb.terms)
	} else {
		c.interpolator.SwitchReplica(c.replica, !m.interrupted)
		c.predictor.Use(c.interpolator, c.cadence, c.replica)
		c.carryDelegations(!m.interrupted)
	}
	c.holdMessages(false)
}

// netIDsOn translates the session's NetIDs into another's.
func (c *Client) netIDsOn(other *session) func(wire.NetID) wire.NetID {
	return func(id wire.NetID) wire.NetID {
		if here := c.replica.Find(id.Slot, id.Born); here != nil && here.Born == id.Born {
			for there := range other.replica.Appearances() {
				if there.Identity == here.Identity && there.Left == 0 {
					return wire.NetID{Slot: there.Slot, Born: there.Born}
				}
			}
		}
		return wire.NetID{}
	}
}

// prepareCrossing agrees to a crossing once the next server is connected and this one has all the client's messages.
func (c *Client) prepareCrossing(now time.Time) {
	m, region := c.migration, c.replica.Region
	ahead := m.standbyFor(region.Toward)
	if m.readyFor != region.Crossing {
		m.readyFor = 0
	}
	asked := region.Crossing != 0 && ahead != nil && ahead.session != nil
	c.holdMessages(asked || m.readyFor != 0 || m.failing)
	if !asked {
		m.askedAt = now
		return
	}
	if m.readyFor == 0 && c.uplink.Held(wire.FirstChannel) == 0 && (!c.awaitsReply() || now.Sub(m.askedAt) > replyTimeout) {
		m.readyFor = region.Crossing
		c.uplink.Out[len(c.uplink.Out)-1].Push(0, binary.AppendUvarint(nil, uint64(m.readyFor)))
	}
}

// awaitsReply leaves out the requests that are held back. Those are the newest, and the calls are in order.
func (c *Client) awaitsReply() bool {
	return len(c.calls) > 0 &&
		!slices.ContainsFunc(c.migration.held, func(held *message.Outgoing) bool { return held.Call == c.calls[0].id })
}

func (c *Client) holdMessages(hold bool) {
	m := c.migration
	m.holding = hold
	if hold {
		return
	}
	for _, held := range m.held {
		c.enqueue(held)
	}
	m.held, m.heldBytes = nil, 0
}

// crossing reports whether the player may be on another server already.
func (m *migration) crossing() bool { return m != nil && m.readyFor != 0 }

// sendInputsAhead gives the next server the inputs too. Those with references wait until it has sent its NetIDs.
func (c *Client) sendInputsAhead(count int) {
	for _, sb := range c.migration.standbys {
		if sb.session != nil && sb.Room == c.replica.Region.Toward && sb.terms == c.terms {
			rename := c.netIDsOn(sb.session)
			if sb.replica.LoadedFrame == 0 {
				rename = nil
			}
			c.recorder.SendTranslated(sb.uplink, c.inputTick, count, rename)
		}
	}
}

func (m *migration) endPackets(now time.Time) {
	for _, sb := range m.standbys {
		if sb.session != nil {
			sb.uplink.End(now)
		}
	}
}

func (m *migration) end(disconnect []byte) {
	for _, sb := range m.standbys {
		sb.Cancel()
		if sb.session != nil {
			link.CloseWith(sb.conn, disconnect)
		}
	}
	m.standbys = nil
}
