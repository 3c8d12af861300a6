package lockstep

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/lockstep/tickinput"
)

// voteTimeout is how long the vote on a tick waits for a player's checksum. A later one is still checked.
const voteTimeout = 5 * time.Second

// A Desync reports that games which had the same inputs are in different states. The match goes on. Those who differ
// are not reported again and give no snapshots; joining again repairs them. If all who agreed leave, those who
// remain count as right.
type Desync struct {
	// Tick is the first tick after which the checksums differ, or 0 if the games began differently.
	Tick int64
	// Agree lists the seats of the largest group of players with one checksum; in a tie, of that with the lowest seat.
	// Differ lists those who have another, and Spectator for any spectators.
	Agree, Differ []int
}

func (d *Desync) Error() string {
	return fmt.Sprintf("lockstep: desync at tick %d: seats %v differ from seats %v", d.Tick, d.Differ, d.Agree)
}

// A seatSet has a bit for Spectator, and then one for each seat.
type seatSet uint32

func seatBit(seat int) seatSet { return 1 << (seat - Spectator) }

func (s seatSet) list() (seats []int) {
	for ; s != 0; s &= s - 1 {
		seats = append(seats, bits.TrailingZeros32(uint32(s))+Spectator)
	}
	return seats
}

func (h desyncHeader) desync() *Desync {
	return &Desync{Tick: h.Tick, Agree: h.Agree.list(), Differ: h.Differ.list()}
}

// A vote is a checksum for a tick, and the players who sent it. One with no voters says nothing.
type vote struct {
	checksum uint32
	voters   seatSet
}

func (v vote) contradicts(checksum uint32) bool { return v.voters != 0 && v.checksum != checksum }

func (p *Peer) addChecksums(data []byte) error {
	if len(data)%4 != 0 || p.checksums.Last()+int64(len(data)/4) > p.relay.decided.Last() {
		return errors.New("the client sent checksums of ticks that are not decided")
	}
	for ; len(data) > 0; data = data[4:] {
		p.checksums.Push(binary.LittleEndian.Uint32(data))
	}
	return nil
}

// detectDesyncs compares the checksums that have come. It goes tick by tick, so a peer that has diverged votes no more.
func (r *Relay) detectDesyncs() {
	r.desyncs = nil
	r.replaceLostMajority()
	r.compare()
	for r.winners.Last() < r.decided.Last() && r.countVotes(r.winners.Last()+1) {
		r.compare()
	}
	r.winners.DropBefore(r.decided.First - 1)
}

// replaceLostMajority lets those who differ vote again once all who agreed have left. Theirs is then the only game there
// is, and a tie may well have gone to the player who was wrong.
func (r *Relay) replaceLostMajority() {
	for p := range r.players {
		if p.begun && !p.diverged {
			return
		}
	}
	for p := range r.players {
		if p.diverged {
			p.diverged, p.comparedFrom, r.snapshot.message = false, r.winners.Last()+1, nil
		}
	}
}

// countVotes adds the winner of the next tick, or reports false while a checksum is worth waiting for.
func (r *Relay) countVotes(tick int64) bool {
	r.votes = r.votes[:0]
	for p := range r.players {
		if !p.begun || p.diverged || tick < p.checksums.First {
			continue
		}
		checksum, ok := p.checksums.At(tick)
		if !ok && r.clock-tick < r.ticks(voteTimeout) {
			return false
		}
		if i := slices.IndexFunc(r.votes, func(v vote) bool { return v.checksum == checksum }); ok && i >= 0 {
			r.votes[i].voters |= seatBit(p.seat)
		} else if ok {
			r.votes = append(r.votes, vote{checksum, seatBit(p.seat)})
		}
	}
	var winner vote
	for _, v := range r.votes {
		if bits.OnesCount32(uint32(v.voters)) > bits.OnesCount32(uint32(winner.voters)) {
			winner = v
		}
	}
	r.winners.Push(winner)
	return true
}

// compare checks every peer against the winners. All are told of a player's desync, and a spectator of its own.
func (r *Relay) compare() {
	var found []desyncHeader
	for _, p := range r.peers {
		h, ok := p.firstMismatch(&r.winners)
		if !ok {
			continue
		}
		p.diverged = true
		if p.isSpectator() {
			p.enqueue(encodeMessage(kindDesync, h))
			r.desyncs = append(r.desyncs, h.desync())
		} else if i := slices.IndexFunc(found, func(f desyncHeader) bool { return f.Tick == h.Tick }); i >= 0 {
			found[i].Differ |= h.Differ
		} else {
			found = append(found, h)
		}
	}
	for _, h := range found {
		r.desyncs = append(r.desyncs, h.desync())
		for _, p := range r.peers {
			p.enqueue(encodeMessage(kindDesync, h))
		}
	}
}

func (p *Peer) firstMismatch(winners *tickinput.Log[vote]) (h desyncHeader, ok bool) {
	for tick := max(p.checksums.First, p.comparedFrom); tick <= min(p.checksums.Last(), winners.Last()) && !p.diverged && !ok; tick++ {
		checksum, _ := p.checksums.At(tick)
		winner, _ := winners.At(tick)
		h, ok = desyncHeader{Tick: tick, Differ: seatBit(p.seat), Agree: winner.voters}, winner.contradicts(checksum)
	}
	p.checksums.DropBefore(winners.Last() + 1)
	return h, ok
}
