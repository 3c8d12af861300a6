package lockstep

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/lockstep/beat"
)

// judgeAfter is how long a tick's verdict waits for a player's checksum. A later one is still compared with it.
const judgeAfter = 5 * time.Second

// A Desync reports that games which had the same inputs are in different states. The match goes on. Those who differ
// are not reported again and give no snapshots; joining again repairs them.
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

func only(seat int) seatSet { return 1 << (seat - Spectator) }

func (s seatSet) len() int { return bits.OnesCount32(uint32(s)) }

func (s seatSet) list() (seats []int) {
	for ; s != 0; s &= s - 1 {
		seats = append(seats, bits.TrailingZeros32(uint32(s))+Spectator)
	}
	return seats
}

func (h desyncHead) report() *Desync {
	return &Desync{Tick: h.Tick, Agree: h.Agree.list(), Differ: h.Differ.list()}
}

// A verdict is the checksum that counts as right for a tick. With no voters there is none.
type verdict struct {
	checksum uint32
	voters   seatSet
}

func (v verdict) refutes(checksum uint32) bool { return v.voters != 0 && v.checksum != checksum }

type referee struct {
	verdicts beat.Tape[verdict]
	votes    []verdict
	found    []*Desync
}

func (p *Peer) takeChecksums(data []byte) error {
	if len(data)%4 != 0 || p.checksums.Last()+int64(len(data)/4) > p.relay.decided.Last() {
		return errors.New("the client sent checksums of ticks that are not decided")
	}
	for ; len(data) > 0; data = data[4:] {
		p.checksums.Push(binary.LittleEndian.Uint32(data))
	}
	return nil
}

// judge compares the checksums that have come. It goes tick by tick, so that whoever has diverged votes no more.
func (r *Relay) judge() {
	verdicts := &r.referee.verdicts
	r.referee.found = nil
	r.compare()
	for verdicts.Last() < r.decided.Last() {
		v, ok := r.vote(verdicts.Last() + 1)
		if !ok {
			break
		}
		verdicts.Push(v)
		r.compare()
	}
	verdicts.DropBefore(r.decided.First - 1)
}

func (r *Relay) vote(tick int64) (winner verdict, ok bool) {
	votes := r.referee.votes[:0]
	for p := range r.players {
		if !p.begun || p.diverged || tick < p.checksums.First {
			continue
		}
		checksum, ok := p.checksums.At(tick)
		if !ok && r.clock-tick < r.ticks(judgeAfter) {
			return verdict{}, false
		}
		if i := slices.IndexFunc(votes, func(v verdict) bool { return v.checksum == checksum }); ok && i >= 0 {
			votes[i].voters |= only(p.seat)
		} else if ok {
			votes = append(votes, verdict{checksum, only(p.seat)})
		}
	}
	r.referee.votes = votes
	for _, v := range votes {
		if v.voters.len() > winner.voters.len() {
			winner = v
		}
	}
	return winner, true
}

// compare holds every peer to the verdicts so far. Players hear of each other, and a spectator also of itself.
func (r *Relay) compare() {
	var found []desyncHead
	for _, p := range r.peers {
		h, ok := p.firstMismatch(&r.referee.verdicts)
		if !ok {
			continue
		}
		if p.diverged = true; p.seat == Spectator {
			p.post(newParcel(kindDesync, h))
			r.referee.found = append(r.referee.found, h.report())
		} else if i := slices.IndexFunc(found, func(f desyncHead) bool { return f.Tick == h.Tick }); i >= 0 {
			found[i].Differ |= h.Differ
		} else {
			found = append(found, h)
		}
	}
	for _, h := range found {
		r.referee.found = append(r.referee.found, h.report())
		for _, p := range r.peers {
			p.post(newParcel(kindDesync, h))
		}
	}
}

func (p *Peer) firstMismatch(verdicts *beat.Tape[verdict]) (h desyncHead, ok bool) {
	for i, checksum := range p.checksums.Items {
		tick := p.checksums.First + int64(i)
		if tick > verdicts.Last() || p.diverged {
			break
		}
		if v, _ := verdicts.At(tick); v.refutes(checksum) {
			h, ok = desyncHead{Tick: tick, Differ: only(p.seat), Agree: v.voters}, true
			break
		}
	}
	p.checksums.DropBefore(verdicts.Last() + 1)
	return h, ok
}
