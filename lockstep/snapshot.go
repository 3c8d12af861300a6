package lockstep

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/lockstep/rollback"
	"github.com/afterimage/afterimage/internal/protocol/deflate"
)

const (
	// snapshotLife is how long one snapshot serves newcomers, so that a stream of them costs the players little.
	snapshotLife = 5 * time.Second
	// donorPatience is how long a player has to upload one before the next is asked as well.
	donorPatience = 3 * time.Second
)

// handover is the relay's part in getting the state from a player to a newcomer. The relay never looks inside.
type handover struct {
	snapshot []byte // a whole parcel, or nil
	head     snapshotHead
	cameAt   int64

	askAgainAt int64
	nextSeat   int
}

func (r *Relay) handOver() {
	h := &r.handover
	v, judged := r.referee.verdicts.At(h.head.Tick)
	if v.refutes(h.head.Checksum) || r.clock-h.cameAt > r.ticks(snapshotLife)+r.ticks(judgeAfter) {
		h.snapshot = nil
	}
	for _, p := range r.peers {
		switch {
		case p.begun || p.err != nil:
		case r.clock-p.joinedAt > r.ticks(history):
			p.Kick(fmt.Sprintf("no player sent a snapshot within %v; one may be at most %d MiB, or %d MiB deflated",
				history, maxStateBytes>>20, maxSnapshotBytes>>20))
		case h.snapshot == nil || p.joinedAt-h.cameAt > r.ticks(snapshotLife):
			if !r.askForSnapshot() {
				p.Kick("no player is left who holds the game's state")
			}
		case judged: // waiting for that keeps a desync from spreading
			p.post(h.snapshot)
			p.beginAt(h.head.Tick)
			h.askAgainAt = 0
		}
	}
}

// askForSnapshot asks the players in turn, and reports whether any could answer.
func (r *Relay) askForSnapshot() (hope bool) {
	h := &r.handover
	for i := range r.seats {
		p := r.seats[(h.nextSeat+i)%len(r.seats)]
		if p == nil || !p.begun || p.diverged {
			continue
		}
		if hope = true; p.loaded && !p.asked && !p.stalled && r.clock >= h.askAgainAt {
			p.asked, h.nextSeat, h.askAgainAt = true, p.seat+1, r.clock+r.ticks(donorPatience)
			p.post([]byte{kindAsk})
			break
		}
	}
	return hope
}

func (p *Peer) takeSnapshot(parcel []byte) error {
	r := p.relay
	head, _, err := openParcel[snapshotHead](parcel)
	if err != nil {
		return err
	}
	if head.Tick < p.start || head.Tick > r.decided.Last() {
		return fmt.Errorf("the client sent a snapshot of tick %d, which it cannot have run", head.Tick)
	}
	// One that is on trial stays, or a player could keep any from being judged.
	h := &r.handover
	if p.asked = false; !p.diverged && (h.snapshot == nil || h.head.Tick <= r.referee.verdicts.Last()) {
		h.snapshot, h.head, h.cameAt = parcel, head, r.clock
	}
	return nil
}

// donate sends the relay the newest state that no rollback can change.
func (c *session) donate() error {
	head := snapshotHead{Tick: c.timeline.Confirmed, Checksum: c.checksum}
	state := c.timeline.SaveConfirmed(nil)
	saved := len(state)
	if deflated, ok := deflate.Compress(state); ok {
		state, head.Deflated = deflated, true
	}
	parcel := slices.Concat(newParcel(kindSnapshot, head), state)
	if saved > maxStateBytes || len(parcel) > maxSnapshotBytes {
		return nil // the newcomer is turned away in the end, which is better than ending this player's game
	}
	return c.courier.Post(parcel)
}

func (c *session) loadSnapshot(parcel []byte) error {
	head, state, err := openParcel[snapshotHead](parcel)
	if err == nil && head.Deflated {
		state, err = deflate.Decompress(state, maxStateBytes)
	}
	if err == nil && (head.Tick < 0 || head.Tick > 1<<48) {
		err = errors.New("its tick is out of range")
	}
	if err != nil {
		return fmt.Errorf("the snapshot is not valid: %w", err)
	}
	if err := rollback.Load(c.timeline.Game, state, head.Tick); err != nil {
		return err
	}
	if c.beginAt(head.Tick); c.checksum != head.Checksum {
		return fmt.Errorf("the snapshot of tick %d has another checksum once loaded; Save or Load leaves something out",
			head.Tick)
	}
	return nil
}
