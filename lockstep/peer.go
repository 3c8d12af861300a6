package lockstep

import (
	"errors"
	"fmt"
	"time"

	"github.com/afterimage/afterimage/internal/lockstep/beat"
)

const (
	// maxPacketsPerTick bounds the work that one client can cause.
	maxPacketsPerTick = 64
	// maxLead is how far ahead of the relay's clock inputs may be.
	maxLead = 2 * time.Second
	// A client that has acknowledged nothing new for this long gets only a few beats a second.
	quietAfter    = 2 * time.Second
	quietInterval = 250 * time.Millisecond
)

// A Peer is a player or a spectator, as the relay sees it.
type Peer struct {
	line
	relay    *Relay
	data     any
	seat     int
	joinedAt int64

	// A peer has begun once it was sent the state of tick start, and is loaded once it has answered.
	begun, loaded bool
	start         int64
	have, haveAt  int64 // the newest decided tick that it holds, and the clock when it said so

	inputs    beat.Tape[beat.Frame]
	playsFrom int64 // 0 until its first input
	stalled   bool

	checksums beat.Tape[uint32] // not compared yet
	diverged  bool
	asked     bool // for a snapshot that has yet to come
}

// Seat returns the peer's seat, or Spectator.
func (p *Peer) Seat() int { return p.seat }

// Data returns what the game attached to the peer when it authenticated.
func (p *Peer) Data() any { return p.data }

// Err returns why the peer left, or nil. It is a [*afterimage.DisconnectError] if either end meant to disconnect.
func (p *Peer) Err() error { return p.err }

// Kick disconnects the peer and tells it why, in up to 255 bytes.
func (p *Peer) Kick(reason string) { p.leave(reason) }

func (p *Peer) post(parcel []byte) { p.check(p.courier.Post(parcel)) }

func (p *Peer) beginAt(tick int64) {
	p.begun, p.start, p.have = true, tick, tick
	p.inputs.First, p.checksums.First = 1, tick
}

func (p *Peer) onBeat(b beat.Beat, _ time.Time) error {
	r := p.relay
	if !p.begun || b.Have > r.decided.Last() {
		return fmt.Errorf("the client claims tick %d, which it was never sent", b.Have)
	}
	if !p.loaded || b.Have > p.have {
		p.loaded, p.have, p.haveAt = true, max(p.have, b.Have), r.clock
	}
	if p.seat == Spectator {
		return nil
	}
	return p.takeInputs(b)
}

func (p *Peer) takeInputs(b beat.Beat) error {
	r, inputs, before := p.relay, p.inputs, p.inputs.Last()
	if b.Fresh && b.First > before+1 { // the client has skipped ticks
		inputs = beat.Tape[beat.Frame]{First: b.First}
	}
	known := len(inputs.Items)
	if err := r.up.Extend(&inputs, b, r.clock+r.ticks(maxLead)); err != nil || len(inputs.Items) == known {
		return err
	}
	for _, frame := range inputs.Items[known:] {
		if frame[0].Status != beat.Playing {
			return errors.New("an input has no value")
		}
	}
	if p.playsFrom == 0 {
		p.playsFrom = max(inputs.First, r.decided.Last()+1)
	}
	p.stalled = p.stalled && r.overdue(inputs.Last())
	inputs.DropBefore(min(r.decided.Last(), inputs.Last()))
	p.inputs = inputs
	return nil
}

func (r *Relay) overdue(tick int64) bool { return r.clock-tick > r.ticks(r.config.Patience) }

// input returns the peer's part in a tick, or false if that is worth waiting for. A stalled peer is not waited for
// again until an input of its comes in time, so it holds the others up only once.
func (p *Peer) input(tick int64) (beat.Cell, bool) {
	if p.playsFrom == 0 || tick < p.playsFrom {
		return beat.Cell{Status: beat.Absent}, true
	}
	if frame, ok := p.inputs.At(tick); ok {
		return frame[0], true
	}
	skipped := tick < p.inputs.First
	p.stalled = p.stalled || !skipped && p.relay.overdue(tick)
	return beat.Cell{Status: beat.Stalled}, skipped || p.stalled
}

func (p *Peer) maxParcel() int {
	if p.asked {
		return maxSnapshotBytes
	}
	return maxSmallParcel
}

func (p *Peer) onParcel(parcel []byte) error {
	switch {
	case len(parcel) > 0 && parcel[0] == kindChecksums && p.begun:
		return p.takeChecksums(parcel[1:])
	case len(parcel) > 0 && parcel[0] == kindSnapshot && p.asked:
		return p.takeSnapshot(parcel)
	}
	return errUnexpectedParcel
}

func (p *Peer) send() {
	r := p.relay
	if p.begun && max(p.have, p.start+1) < r.decided.First {
		p.Kick(fmt.Sprintf("the client fell over %v behind the match", history))
	}
	if p.err != nil {
		return
	}
	p.courier.Flush(r.now, r.terms.cadence.Duration(1))
	quiet := r.clock-p.haveAt > r.ticks(quietAfter) && r.clock%r.ticks(quietInterval) != 0
	if p.loaded && r.clock > 0 && !quiet {
		h := beat.Header{Clock: r.clock, Have: p.inputs.Last(), First: p.have + 1, Fresh: p.have == p.start}
		r.packet = r.down.Send(p.conn.Send, r.packet, h, &r.decided)
	}
}
