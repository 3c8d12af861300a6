package lockstep

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/lockstep/beat"
	"github.com/afterimage/afterimage/internal/lockstep/rollback"
)

const (
	// maxPacketsPerUpdate bounds the work that a relay can cause in one frame.
	maxPacketsPerUpdate = 1024
	maxDesyncsPerUpdate = 256
	// Checksums travel in batches, which also keep the round trip measured. Until they flow, pings do.
	checksumInterval = 500 * time.Millisecond
	pingInterval     = 100 * time.Millisecond
	// More new ticks at once than this come from a stall, and say nothing of the usual lateness.
	usualBurst = 8
)

// A session is the inside of a Client.
type session struct {
	line
	terms         *terms
	up, down      beat.Format
	sample        func(tick int64) []byte
	delay, window int64

	seat                         int
	seated, founder, begun, live bool

	pace          pace
	heard         int64 // the newest reading of the relay's clock
	present       int64
	decided       beat.Tape[beat.Frame]
	inputs        beat.Tape[beat.Frame] // the player's own
	relayHas      int64
	timeline      rollback.Timeline
	checksum      uint32 // of the confirmed tick
	batch, packet []byte
	asked         bool
	beatAt        time.Time
	desyncs       []*Desync
}

func (c *session) update(now time.Time) {
	c.desyncs = nil
	c.receive(now, maxPacketsPerUpdate, c)
	if c.err != nil {
		return
	}
	elapsed, given := c.pace.elapse(now), c.inputs.Last()
	roundTrip, measured := c.courier.RoundTrip()
	if c.pace.relay.Ready() {
		c.present = c.pace.present(now, roundTrip)
		c.takeInputs()
		c.check(c.simulate(now, elapsed))
	}
	if c.asked && c.err == nil {
		c.asked = false
		c.check(c.donate())
	}
	if c.err != nil {
		return
	}
	if !c.live {
		c.courier.Ping(now, pingInterval)
	}
	c.courier.Flush(now, max(elapsed, time.Millisecond))
	if c.begun && measured && (c.inputs.Last() > given || now.Sub(c.beatAt) > c.terms.cadence.Duration(1.5)) {
		c.sendBeat(now)
	}
}

func (c *session) ticks(d time.Duration) int64 { return int64(c.terms.cadence.Frames(d)) }

// takeInputs follows the clock, not the game, so a client that waits for others never makes them wait in turn.
func (c *session) takeInputs() {
	if c.seat == Spectator || !c.live && !c.founder {
		return
	}
	last := min(c.present, c.heard+c.ticks(maxLead))
	if first := max(c.decided.Last()+1, last-c.ticks(maxPatience)); first > c.inputs.Last()+1+usualBurst {
		c.inputs = beat.Tape[beat.Frame]{First: first} // the ticks before it are past saving
	}
	for c.inputs.Last() < last && c.err == nil {
		packed := c.sample(c.inputs.Last() + 1)
		frame, _ := c.inputs.At(c.inputs.Last())
		if frame == nil || frame[0].Value != string(packed) {
			frame = beat.Frame{{Status: beat.Playing, Value: string(packed)}}
		}
		c.inputs.Push(frame)
	}
	c.inputs.DropBefore(min(c.timeline.Confirmed, c.inputs.Last()) - c.ticks(maxPatience))
	c.inputs.DropBefore(c.inputs.Last() - c.ticks(history))
}

func (c *session) simulate(now time.Time, elapsed time.Duration) error {
	target := min(c.decided.Last(), c.pace.covered(now))
	if c.seat != Spectator && (c.live || c.founder) {
		target += c.window
	}
	target = min(target, c.present-c.delay)
	err := c.timeline.Advance(&c.decided, min(target, c.timeline.Tick()+c.ticks(elapsed)+catchUpTicks))
	c.decided.DropBefore(c.timeline.Confirmed)
	c.live = c.live || (c.founder || c.pace.decisions.Ready()) && c.timeline.Tick() >= target
	return err
}

// guess has the others hold their newest inputs.
func (c *session) guess(tick int64) beat.Frame {
	frame, _ := c.decided.At(c.decided.Last())
	if frame == nil {
		frame = make(beat.Frame, c.down.Seats)
	}
	if own, ok := c.inputs.At(tick); ok && own[0] != frame[c.seat] {
		frame = slices.Clone(frame)
		frame[c.seat] = own[0]
	}
	return frame
}

func (c *session) confirm(checksum uint64) {
	if c.checksum = fold(checksum); c.batch == nil {
		c.batch = append(make([]byte, 0, 1+4*c.ticks(checksumInterval)), kindChecksums)
	}
	c.batch = binary.LittleEndian.AppendUint32(c.batch, c.checksum)
	if c.timeline.Confirmed%c.ticks(checksumInterval) == 0 {
		c.check(c.courier.Post(c.batch))
		c.batch = nil
	}
}

func (c *session) sendBeat(now time.Time) {
	first := min(max(c.relayHas+1, c.inputs.First), c.inputs.Last()+1)
	h := beat.Header{Clock: max(c.present, 0), Have: c.decided.Last(), First: first, Fresh: first == c.inputs.First}
	c.packet, c.beatAt = c.up.Send(c.conn.Send, c.packet, h, &c.inputs), now
}

func (c *session) beginAt(tick int64) {
	c.begun, c.timeline.Confirmed = true, tick
	c.decided.First, c.inputs.First = tick+1, tick+1
	c.confirm(c.timeline.Game.Checksum())
}

func (c *session) onBeat(b beat.Beat, arrived time.Time) error {
	if !c.begun {
		return nil
	}
	c.pace.relay.observe(b.Clock, arrived)
	c.heard, c.relayHas = max(c.heard, b.Clock), max(c.relayHas, b.Have)
	oldest := c.decided.Last() + 1
	if err := c.down.Extend(&c.decided, b, c.timeline.Confirmed+c.ticks(history)); err != nil {
		return err
	}
	if newest := c.decided.Last(); newest >= oldest && !b.Partial {
		if newest-oldest > usualBurst {
			oldest = newest
		}
		c.pace.decisions.observe(oldest, arrived)
	}
	return nil
}

func (c *session) maxParcel() int {
	if c.begun {
		return maxSmallParcel
	}
	return maxSnapshotBytes
}

func (c *session) onParcel(parcel []byte) error {
	switch {
	case len(parcel) == 0:
	case parcel[0] == kindSeat && !c.seated:
		return c.takeSeat(parcel)
	case parcel[0] == kindSnapshot && c.seated && !c.begun:
		return c.loadSnapshot(parcel)
	case parcel[0] == kindAsk && c.begun:
		c.asked = true
		return nil
	case parcel[0] == kindDesync:
		head, _, err := openParcel[desyncHead](parcel)
		if err == nil && len(c.desyncs) < maxDesyncsPerUpdate {
			c.desyncs = append(c.desyncs, head.report())
		}
		return err
	}
	return errUnexpectedParcel
}

func (c *session) takeSeat(parcel []byte) error {
	head, _, err := openParcel[seatHead](parcel)
	if err != nil {
		return err
	}
	if head.Seats < 1 || head.Seats > beat.MaxSeats || head.Seat < Spectator || head.Seat >= head.Seats {
		return fmt.Errorf("the relay gave seat %d of %d", head.Seat, head.Seats)
	}
	c.seated, c.seat, c.down.Seats, c.founder = true, int(head.Seat), int(head.Seats), head.Founder
	if c.founder {
		c.beginAt(0)
	}
	return nil
}
