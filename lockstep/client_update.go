package lockstep

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/lockstep/tickinput"
)

const (
	// maxPacketsPerUpdate bounds the work that a relay can cause in one frame.
	maxPacketsPerUpdate = 1024
	maxDesyncsPerUpdate = 256
	// Checksums travel in batches, which also keep the round trip measured. Until the client is live, pings do.
	checksumInterval = 500 * time.Millisecond
	// More new ticks at once than this come from a stall, and say nothing of the usual lateness.
	maxUsualBurst = 8
	// An update may run this many ticks more than have passed, to catch up.
	catchUpTicks = 16
	// Inputs go on for this long while nothing is heard of the relay, so that a gap in the way down holds up nobody else.
	longestSilence = 500 * time.Millisecond
	// A longer time between two updates counts as this long.
	longestPause = time.Second
)

func (c *Client) update(now time.Time) {
	elapsed, given := min(max(now.Sub(c.updatedAt), 0), longestPause), c.inputs.Last()
	c.updatedAt = now
	if c.relay.Ready() {
		trip := c.reliable.Packets.Path.RoundTrip
		c.present = c.relay.follow(now, c.relay.Present(now, trip), float64(c.relayClock+c.ticks(trip/2+longestSilence)))
		c.sampleInputs()
		c.failOn(c.simulate(now, elapsed))
	}
	if c.snapshotWanted && c.err == nil {
		c.snapshotWanted = false
		c.sendSnapshot()
	}
	if c.err != nil {
		return
	}
	c.reliable.flush(now, max(elapsed, time.Millisecond), !c.live)
	measured := c.reliable.Packets.Basis().Seq > 0
	if c.begun && measured && (c.inputs.Last() > given || now.Sub(c.inputsSentAt) > c.cadence.Duration(1.5)) {
		c.sendInputs(now)
	}
}

// sampleInputs follows the clock, not the game, so a client that waits for others never makes them wait in turn.
func (c *Client) sampleInputs() {
	if c.seat == Spectator || !c.live && !c.fromStart {
		return
	}
	last := min(c.present, c.relayClock+c.ticks(maxLead))
	if first := max(c.decided.Last()+1, last-c.ticks(maxPatience)); first > c.inputs.Last()+1+maxUsualBurst {
		c.inputs = tickinput.Log[tickinput.Frame]{First: first} // the ticks before it are too late to send
	}
	for c.inputs.Last() < last && c.err == nil {
		packed := c.sample(c.inputs.Last() + 1)
		frame, _ := c.inputs.At(c.inputs.Last())
		if frame == nil || frame[0].Value != string(packed) {
			frame = tickinput.Frame{{Status: tickinput.Playing, Value: string(packed)}}
		}
		c.inputs.Push(frame)
	}
	c.inputs.DropBefore(min(c.timeline.Confirmed, c.inputs.Last()) - c.ticks(maxPatience))
	c.inputs.DropBefore(c.inputs.Last() - c.ticks(history))
}

func (c *Client) simulate(now time.Time, elapsed time.Duration) error {
	target := c.decided.Last()
	if c.decisions.Ready() {
		target = min(target, c.decisions.follow(now, c.decisions.Covered(now, 0), float64(target)))
	}
	if c.seat != Spectator && (c.live || c.fromStart) {
		target += c.maxPrediction
	}
	target = min(target, c.present-c.inputDelay)
	err := c.timeline.Advance(&c.decided, min(target, c.timeline.Tick()+c.ticks(elapsed)+catchUpTicks))
	c.decided.DropBefore(c.timeline.Confirmed)
	c.live = c.live || (c.fromStart || c.decisions.Ready()) && c.timeline.Tick() >= target
	return err
}

// guess predicts that the other players repeat their newest inputs.
func (c *Client) guess(tick int64) tickinput.Frame {
	frame, _ := c.decided.At(c.decided.Last())
	if frame == nil {
		frame = make(tickinput.Frame, c.down.Seats)
	}
	if own, ok := c.inputs.At(tick); ok && own[0] != frame[c.seat] {
		frame = slices.Clone(frame)
		frame[c.seat] = own[0]
	}
	return frame
}

func (c *Client) confirm(checksum uint64) {
	c.checksum = fold(checksum)
	if c.batch == nil {
		c.batch = append(make([]byte, 0, 1+4*c.ticks(checksumInterval)), kindChecksums)
	}
	c.batch = binary.LittleEndian.AppendUint32(c.batch, c.checksum)
	if c.timeline.Confirmed%c.ticks(checksumInterval) == 0 {
		c.enqueue(c.batch)
		c.batch = nil
	}
}

func (c *Client) sendInputs(now time.Time) {
	first := min(max(c.inputsAcked+1, c.inputs.First), c.inputs.Last()+1)
	h := tickinput.Header{Clock: max(c.present, 0), Acked: c.decided.Last(), First: first, Keyframe: first == c.inputs.First}
	c.up.Send(c.conn.Send, h, &c.inputs)
	c.inputsSentAt = now
}

func (c *Client) beginAt(tick int64) {
	c.begun, c.timeline.Confirmed = true, tick
	c.decided.First, c.inputs.First = tick+1, tick+1
	c.confirm(c.timeline.Game.Checksum())
}

func (c *Client) onInputs(p tickinput.Packet, arrived time.Time) error {
	if !c.begun {
		return nil
	}
	c.relay.sample(p.Clock, arrived)
	c.relayClock, c.inputsAcked = max(c.relayClock, p.Clock), max(c.inputsAcked, p.Acked)
	oldest := c.decided.Last() + 1
	if err := c.down.Extend(&c.decided, p, c.timeline.Confirmed+c.ticks(history)); err != nil {
		return err
	}
	if newest := c.decided.Last(); newest >= oldest && !p.Partial {
		if newest-oldest > maxUsualBurst {
			oldest = newest
		}
		c.decisions.sample(oldest, arrived)
	}
	return nil
}

func (c *Client) awaitsSnapshot() bool { return !c.begun }

func (c *Client) onMessage(message []byte) error {
	switch {
	case len(message) == 0:
	case message[0] == kindSeat && !c.seated:
		return c.onSeat(message)
	case message[0] == kindSnapshot && c.seated && !c.begun:
		c.onSnapshot(message)
		return nil
	case message[0] == kindNoOtherSnapshot && c.snapshotErr != nil:
		return c.snapshotErr
	case message[0] == kindSnapshotRequest && c.begun:
		c.snapshotWanted = true
		return nil
	case message[0] == kindDesync:
		header, _, err := decodeMessage[desyncHeader](message)
		if err == nil && len(c.desyncs) < maxDesyncsPerUpdate {
			c.desyncs = append(c.desyncs, header.desync())
		}
		return err
	}
	return errUnexpectedMessage
}

func (c *Client) onSeat(message []byte) error {
	header, _, err := decodeMessage[seatHeader](message)
	if err != nil {
		return err
	}
	if header.Seats < 1 || header.Seats > tickinput.MaxSeats || header.Seat < Spectator || header.Seat >= header.Seats {
		return fmt.Errorf("the relay gave seat %d of %d", header.Seat, header.Seats)
	}
	c.seated, c.seat, c.down.Seats, c.fromStart = true, int(header.Seat), int(header.Seats), header.FromStart
	if c.fromStart {
		c.beginAt(0)
	}
	return nil
}
