package lockstep

import (
	"errors"
	"fmt"
	"time"

	"github.com/afterimage/afterimage/internal/lockstep/tickinput"
	"github.com/afterimage/afterimage/internal/protocol/link"
)

const (
	// maxLead is how far ahead of the relay's clock inputs may be.
	maxLead = 2 * time.Second
	// A client that has acknowledged nothing new for this long gets only a few packets a second.
	quietAfter    = 2 * time.Second
	quietInterval = 250 * time.Millisecond
)

// A Peer is a player or a spectator, as the relay sees it.
type Peer struct {
	connection
	reads    link.ReadLimit
	relay    *Relay
	data     any
	seat     int
	joinedAt int64

	// A peer has begun once it was sent the state of tick start, and is loaded once it has answered.
	begun, loaded  bool
	start          int64
	acked, ackedAt int64 // the newest decided tick that it holds, and the clock when it said so

	inputs    tickinput.Log[tickinput.Frame]
	playsFrom int64 // 0 until its first input
	stalled   bool

	checksums      tickinput.Log[uint32] // not compared yet
	diverged       bool
	snapshotWanted bool // and has not come yet
	// comparedFrom is the first tick whose checksum counts.
	comparedFrom int64

	// For a newcomer: whose snapshot it was sent, whose it has rejected, and whether it was told that none is left.
	donor, rejected seatSet
	givenUp         bool
}

// Seat returns the peer's seat, or Spectator.
func (p *Peer) Seat() int { return p.seat }

// Data returns what the game attached to the peer when it authenticated.
func (p *Peer) Data() any { return p.data }

// Err returns why the peer left, or nil. It is a [*afterimage.DisconnectError] if either end meant to disconnect.
func (p *Peer) Err() error { return p.err }

// Kick disconnects the peer and tells it why, in up to 255 bytes.
func (p *Peer) Kick(reason string) { p.disconnect(reason) }

func (p *Peer) isSpectator() bool { return p.seat == Spectator }
func (p *Peer) isReady() bool     { return p.seat != Spectator && p.loaded }

func (p *Peer) beginAt(tick int64) {
	p.begun, p.start, p.acked = true, tick, tick
	p.inputs.First, p.checksums.First = 1, tick
}

func (p *Peer) onInputs(packet tickinput.Packet, _ time.Time) error {
	r := p.relay
	if !p.begun || packet.Acked > r.decided.Last() {
		return fmt.Errorf("the client claims tick %d, which it was never sent", packet.Acked)
	}
	if !p.loaded || packet.Acked > p.acked {
		p.loaded, p.acked, p.ackedAt = true, max(p.acked, packet.Acked), r.clock
	}
	if p.isSpectator() {
		return nil
	}
	inputs := p.inputs
	if packet.Keyframe && packet.First > inputs.Last()+1 { // the client has skipped ticks
		inputs = tickinput.Log[tickinput.Frame]{First: packet.First}
	}
	known := len(inputs.Items)
	if err := r.up.Extend(&inputs, packet, r.clock+r.ticks(maxLead)); err != nil || len(inputs.Items) == known {
		return err
	}
	for _, frame := range inputs.Items[known:] {
		if frame[0].Status != tickinput.Playing {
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

// input returns the peer's input for a tick, or false if it is worth waiting for. A stalled peer is not waited for
// again until one of its inputs comes in time, so it holds the others up only once.
func (p *Peer) input(tick int64) (tickinput.Input, bool) {
	if p.playsFrom == 0 || tick < p.playsFrom {
		return tickinput.Input{Status: tickinput.Absent}, true
	}
	if frame, ok := p.inputs.At(tick); ok {
		return frame[0], true
	}
	skipped := tick < p.inputs.First
	p.stalled = p.stalled || !skipped && p.relay.overdue(tick)
	return tickinput.Input{Status: tickinput.Stalled}, skipped || p.stalled
}

func (p *Peer) awaitsSnapshot() bool { return p.snapshotWanted }

func (p *Peer) onMessage(message []byte) error {
	switch {
	case len(message) > 0 && message[0] == kindChecksums && p.begun:
		return p.addChecksums(message[1:])
	case len(message) > 0 && message[0] == kindSnapshot && p.snapshotWanted:
		return p.onSnapshot(message)
	case len(message) > 0 && message[0] == kindSnapshotRejected && p.donor != 0 && !p.loaded:
		p.onRejected()
		return nil
	}
	return errUnexpectedMessage
}

func (p *Peer) send() {
	r := p.relay
	if p.begun && max(p.acked, p.start+1) < r.decided.First {
		p.Kick(fmt.Sprintf("the client fell over %v behind the match", history))
	}
	if p.err != nil {
		return
	}
	p.reliable.flush(r.now, r.cadence.Duration(1), false)
	quiet := r.clock-p.ackedAt > r.ticks(quietAfter) && r.clock%r.ticks(quietInterval) != 0
	if p.loaded && r.clock > 0 && !quiet {
		h := tickinput.Header{Clock: r.clock, Acked: p.inputs.Last(), First: p.acked + 1, Keyframe: p.acked == p.start}
		r.down.Send(p.conn.Send, h, &r.decided)
	}
}
