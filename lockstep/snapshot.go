package lockstep

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/lockstep/rollback"
	"github.com/afterimage/afterimage/internal/lockstep/tickinput"
	"github.com/afterimage/afterimage/internal/protocol/deflate"
)

const (
	// snapshotTTL is how long one snapshot serves newcomers, so that a stream of them costs the players little.
	snapshotTTL = 5 * time.Second
	// uploadTimeout is how long a player has to upload one before the next is asked as well.
	uploadTimeout = 3 * time.Second
)

// A snapshotCache holds a player's state on its way to newcomers. The relay never looks inside.
type snapshotCache struct {
	message    []byte // or nil
	header     snapshotHeader
	receivedAt int64
	donor      seatSet

	nextRequestAt int64
	nextSeat      int
}

func (r *Relay) serveSnapshots() {
	cache := &r.snapshot
	v, voted := r.winners.At(cache.header.Tick)
	if v.contradicts(cache.header.Checksum) || r.clock-cache.receivedAt > r.ticks(snapshotTTL)+r.ticks(voteTimeout) {
		cache.message = nil
	}
	for _, p := range r.peers {
		switch {
		case p.begun || p.err != nil:
		case r.clock-p.joinedAt > r.ticks(history):
			p.Kick(fmt.Sprintf("no player sent a snapshot within %v; one may be at most %d MiB, or %d MiB deflated",
				history, maxStateBytes>>20, maxSnapshotBytes>>20))
		case cache.message == nil || p.joinedAt-cache.receivedAt > r.ticks(snapshotTTL) || p.rejected&cache.donor != 0:
			if !r.requestSnapshot(p.rejected) {
				p.giveUp()
			}
		case voted: // waiting for the vote keeps a desync from spreading
			p.enqueue(cache.message)
			p.beginAt(cache.header.Tick)
			cache.nextRequestAt, p.donor = 0, cache.donor
		}
	}
}

// giveUp is for a newcomer whom no player can serve. One that has rejected snapshots knows best why.
func (p *Peer) giveUp() {
	if p.rejected == 0 {
		p.Kick("no player is left who holds the game's state")
	} else if !p.givenUp {
		p.givenUp = true
		p.enqueue([]byte{kindNoOtherSnapshot})
	}
}

// requestSnapshot asks the players in turn, but for some, and reports whether any could answer.
func (r *Relay) requestSnapshot(except seatSet) (anyPlayer bool) {
	cache := &r.snapshot
	for i := range r.seats {
		p := r.seats[(cache.nextSeat+i)%len(r.seats)]
		if p == nil || !p.begun || p.diverged || except&seatBit(p.seat) != 0 {
			continue
		}
		anyPlayer = true
		if p.loaded && !p.snapshotWanted && !p.stalled && r.clock >= cache.nextRequestAt {
			p.snapshotWanted, cache.nextSeat, cache.nextRequestAt = true, p.seat+1, r.clock+r.ticks(uploadTimeout)
			p.enqueue([]byte{kindSnapshotRequest})
			break
		}
	}
	return anyPlayer
}

func (p *Peer) onSnapshot(message []byte) error {
	r, cache := p.relay, &p.relay.snapshot
	header, _, err := decodeMessage[snapshotHeader](message)
	if err != nil {
		return err
	}
	if header.Tick < p.start || header.Tick > r.decided.Last() {
		return fmt.Errorf("the client sent a snapshot of tick %d, which it cannot have run", header.Tick)
	}
	p.snapshotWanted = false
	// A snapshot that awaits its vote stays, or a player could replace each before the vote.
	if !p.diverged && (cache.message == nil || cache.header.Tick <= r.winners.Last()) {
		cache.message, cache.header, cache.receivedAt, cache.donor = message, header, r.clock, seatBit(p.seat)
	}
	return nil
}

// onRejected has a newcomer wait for another player's snapshot. Only it can tell a false one, and it may be lying too,
// so nobody is blamed.
func (p *Peer) onRejected() {
	p.begun, p.rejected, p.donor = false, p.rejected|p.donor, 0
}

// sendSnapshot sends the relay the newest state that no rollback can change.
func (c *Client) sendSnapshot() {
	header := snapshotHeader{Tick: c.timeline.Confirmed, Checksum: c.checksum}
	state := c.timeline.SaveConfirmed(nil)
	saved := len(state)
	if deflated, ok := deflate.Compress(state); ok {
		state, header.Deflated = deflated, true
	}
	message := slices.Concat(encodeMessage(kindSnapshot, header), state)
	// If it is too large the newcomer is turned away in the end, which is better than ending this player's game.
	if saved <= maxStateBytes && len(message) <= maxSnapshotBytes {
		c.enqueue(message)
	}
}

func (c *Client) onSnapshot(message []byte) {
	if c.snapshotErr = c.loadSnapshot(message); c.snapshotErr != nil {
		c.enqueue([]byte{kindSnapshotRejected})
	}
}

func (c *Client) loadSnapshot(message []byte) error {
	header, state, err := decodeMessage[snapshotHeader](message)
	if err == nil && header.Deflated {
		state, err = deflate.Decompress(state, maxStateBytes)
	}
	if err == nil && (header.Tick < 0 || header.Tick > tickinput.MaxTick) {
		err = errors.New("its tick is out of range")
	}
	if err != nil {
		return fmt.Errorf("the snapshot is not valid: %w", err)
	}
	if err := rollback.Load(c.timeline.Game, state, header.Tick); err != nil {
		return err
	}
	if fold(c.timeline.Game.Checksum()) != header.Checksum {
		return fmt.Errorf("the snapshot of tick %d has another checksum once loaded; Save or Load leaves something out",
			header.Tick)
	}
	c.beginAt(header.Tick)
	return nil
}
