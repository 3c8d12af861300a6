package afterimage

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/client/redial"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/snapshot"
)

// A region speaks several times a second. After this much silence, the client looks for it on other servers.
const regionSilence = time.Second

// replyPatience is how long a crossing waits for replies, which the next server could not give.
const replyPatience = time.Second

// travel takes a client from server to server, in a world of several. Besides its leg, it holds a connection to each
// region that may take the player over: the one ahead, and its own if that seems to have failed. A server that sends
// on one of those has the player, and the client moves to it once it has the whole picture.
type travel struct {
	welcome wire.Handshake
	roamer  *redial.RoomDialer
	detours []*detour

	heardAt time.Time
	// troubled is set while the leg's region seems to have failed.
	troubled bool
	// readyFor is the crossing that the client has agreed to.
	readyFor int64
	// askedAt is the last time at which it had no crossing to agree to.
	askedAt time.Time
	// While holding, messages wait to see which server they are for.
	holding     bool
	held        []*snapshot.Message
	heldBytes   int
	interrupted bool
}

// A detour is a leg that the client may move to.
type detour struct {
	*redial.Search
	*leg // nil until the search has found the room
	// agreed is set if this very connection was there when the client agreed to cross.
	agreed bool
	// awaitedSince is when its server last spoke, or had no reason to.
	awaitedSince time.Time
}

type deaf struct{}

func (deaf) Sampled(*replica.Entity, int64) {}
func (deaf) Departed(*replica.Entity)       {}

// Interrupted reports whether the last Update carried on after the failure of a server, in a world of several. The
// world may have gone back to a checkpoint, and reliable messages and presses, to and from this client, may be lost.
func (c *Client) Interrupted() bool { return c.travel != nil && c.travel.interrupted }

// roam follows each receive. An error means that no server has the player any more.
func (c *Client) roam(now time.Time) error {
	t, notice := c.travel, c.replica.Region
	if c.heard || t.heardAt.IsZero() {
		t.heardAt = now
	}
	if notice.Room == "" {
		return c.ended
	}
	silence := now.Sub(t.heardAt)
	t.troubled = notice.Stalled || silence > regionSilence || c.conn.(*redial.Conn).Broken()
	c.planDetours()
	for _, d := range t.detours {
		if err := c.follow(d, now); err != nil {
			return err
		}
		if d.leg != nil && d.heard {
			t.heardAt, silence = now, 0
		}
		if c.mayMoveTo(d) {
			c.moveTo(d)
			return nil
		}
	}
	if c.ended != nil && silence > t.roamer.Grace {
		return fmt.Errorf("%w, and no other server took over within %v", c.ended, t.roamer.Grace)
	}
	c.prepareCrossing(now)
	return nil
}

func (c *Client) planDetours() {
	t, notice := c.travel, c.replica.Region
	wanted := func(room string) bool { return room == notice.Toward || room == notice.Room && t.troubled }
	t.detours = slices.DeleteFunc(t.detours, func(d *detour) bool {
		unwanted := !wanted(d.Room) && !d.live()
		if unwanted {
			d.close()
		}
		return unwanted
	})
	for _, room := range [...]string{notice.Toward, notice.Room} {
		if room != "" && wanted(room) && t.detourTo(room) == nil {
			t.detours = append(t.detours, &detour{Search: t.roamer.Search(room, t.troubled)})
		}
	}
}

func (t *travel) detourTo(room string) *detour {
	if i := slices.IndexFunc(t.detours, func(d *detour) bool { return d.Room == room }); i >= 0 {
		return t.detours[i]
	}
	return nil
}

// live reports whether the detour's server has taken the player over.
func (d *detour) live() bool { return d.leg != nil && d.sync.Ready() }

func (d *detour) close() {
	if d.Cancel(); d.leg != nil {
		_ = d.conn.Close() // it is of no more use
	}
	d.leg, d.agreed = nil, false
}

// follow connects a detour, and reads what its server sends.
func (c *Client) follow(d *detour, now time.Time) error {
	t, notice := c.travel, c.replica.Region
	if d.leg == nil {
		carrier := d.Poll(notice.Servers, func() []byte {
			hello, _ := wire.Handshake{Schema: t.welcome.Schema, Resume: notice.Ticket}.Marshal() // as in start
			return hello
		})
		if carrier == nil {
			return nil
		}
		d.leg, d.awaitedSince = c.newLeg(), now
		d.replica.Listener = deaf{}
		if err := d.start(carrier, &t.welcome); err != nil {
			return err
		}
	}
	d.replica.DrawnFrame = c.replica.DrawnFrame
	if err := d.receive(&c.received); err != nil {
		return err
	}
	if d.heard || !d.live() && !notice.Left && !t.troubled {
		d.awaitedSince = now
	}
	if d.ended != nil || now.Sub(d.awaitedSince) > 2*regionSilence {
		d.close()
	} else {
		// The secret is kept back until the move. Until the server has one, it takes any new connection as a new start.
		d.beginReport(now, false)
	}
	return nil
}

// resumeAnywhere has a leg's session resumed by way of any server that it has heard of.
func (t *travel) resumeAnywhere(l *leg, conn *redial.Conn) {
	tries := 0
	conn.Dial = func() redial.Attempt {
		tries++
		return t.roamer.DialNth(l.replica.Region.Servers, tries-1, l.replica.Region.Room, l.hello)
	}
	l.conn, l.uplink.Send = conn, conn.Send
}

// mayMoveTo waits until nothing on screen would have to go, and the last server's messages have all been shown.
func (c *Client) mayMoveTo(d *detour) bool {
	if !d.live() || d.replica.LoadedFrame == 0 || d.replica.Region.Room == "" {
		return false
	}
	// Servers whose ticks have drifted apart must not keep the client waiting.
	ahead := float64(c.cadence.Tick(d.replica.LoadedFrame)) - c.stage.Time
	reached := ahead <= 0 || ahead > c.cadence.Ticks(regionSilence)
	return reached && (c.hasLeft() || c.travel.troubled || d.Room == c.replica.Region.Room)
}

func (c *Client) hasLeft() bool {
	return c.replica.Region.Left && !c.replica.Messages.HoldsFrom(wire.FirstChannel)
}

func (c *Client) moveTo(d *detour) {
	t := c.travel
	if t.interrupted = !d.agreed || !c.hasLeft(); t.interrupted {
		c.inputs.Restart(d.replica.Status.PressesRun)
	}
	c.inputs.Rename(c.namesOn(d.leg))
	for _, other := range t.detours {
		if other != d {
			other.close()
		}
	}
	_ = c.conn.Close() // with no goodbye, which would end the player
	c.leg, t.detours, t.readyFor, t.troubled = d.leg, nil, 0, false
	t.resumeAnywhere(c.leg, &redial.Conn{Inner: c.conn, Grace: t.roamer.Grace, Now: t.roamer.Now})
	c.stage.SwitchReplica(c.replica)
	c.predictor.Use(c.stage, c.cadence, c.replica.Types)
	c.endGrants()
	c.holdMail(false)
}

// endGrants gives up what the last server delegated. One that has failed never takes it back.
func (c *Client) endGrants() {
	for _, ctl := range c.controls {
		if ctl.actor.Left == 0 {
			c.stage.Release(ctl.actor)
		}
	}
	c.controls, c.controlOf = nil, nil
}

// namesOn translates the leg's names for entities into another's.
func (c *Client) namesOn(other *leg) func(wire.NetID) wire.NetID {
	return func(name wire.NetID) wire.NetID {
		if here := c.replica.Find(name.Slot, name.Born); here != nil && here.Born == name.Born {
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
	t, notice := c.travel, c.replica.Region
	ahead := t.detourTo(notice.Toward)
	if t.readyFor != notice.Crossing {
		t.readyFor = 0
	}
	asked := notice.Crossing != 0 && ahead != nil && ahead.leg != nil
	if c.holdMail(asked || t.readyFor != 0 || t.troubled); !asked {
		t.askedAt = now
		return
	}
	if t.readyFor == 0 && c.uplink.Held(0) == 0 && (!c.awaitsReply() || now.Sub(t.askedAt) > replyPatience) {
		t.readyFor, ahead.agreed = notice.Crossing, true
		c.uplink.Out[len(c.uplink.Out)-1].Push(0, binary.AppendUvarint(nil, uint64(t.readyFor)))
	}
}

// awaitsReply leaves out the requests that are held back. Those are the newest, and the calls are in order.
func (c *Client) awaitsReply() bool {
	return len(c.calls) > 0 &&
		!slices.ContainsFunc(c.travel.held, func(l *snapshot.Message) bool { return l.Call == c.calls[0].id })
}

func (c *Client) holdMail(hold bool) {
	t := c.travel
	if t.holding = hold; hold {
		return
	}
	for _, l := range t.held {
		c.dispatch(l)
	}
	t.held, t.heldBytes = nil, 0
}

// crossing reports whether the player may be on another server already.
func (t *travel) crossing() bool { return t != nil && t.readyFor != 0 }

// sendInputsAhead gives the next server the inputs too. Those that name entities wait until it has named them.
func (c *Client) sendInputsAhead() {
	for _, d := range c.travel.detours {
		if d.agreed {
			rename := c.namesOn(d.leg)
			if d.replica.LoadedFrame == 0 {
				rename = nil
			}
			c.inputs.SendRenamed(d.uplink, c.inputTick, int(c.batch()), rename)
		}
	}
}

func (t *travel) endReports(now time.Time) {
	for _, d := range t.detours {
		if d.leg != nil {
			d.uplink.End(now)
		}
	}
}

func (t *travel) end(goodbye []byte) {
	for _, d := range t.detours {
		if d.Cancel(); d.leg != nil {
			hangUp(d.conn, goodbye)
		}
	}
	t.detours = nil
}
