package lockstep

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/lockstep/beat"
	"github.com/afterimage/afterimage/internal/sealed"
)

type hostable = sealed.Seal //nolint:unused // it makes a host.Server

// A Relay runs one match: it keeps the time, decides each tick's inputs, compares checksums and passes snapshots on.
// It is a host.Server.
type Relay struct {
	hostable //nolint:unused // as above
	terms    *terms
	config   RelayConfig
	up, down beat.Format

	peers, left []*Peer
	seats       []*Peer

	// calls counts Ticks. clock counts those since the match started: players give tick n's input when it reads n.
	calls, clock int64
	now          time.Time
	decided      beat.Tape[beat.Frame]
	draft        beat.Frame
	referee      referee
	handover     handover
	packet       []byte

	mu       sync.Mutex
	arrivals []*Peer
	closed   string // the reason, once closed
}

// NewRelay returns a relay with empty seats. Run it with the host package, or call Tick yourself.
func NewRelay[I any](s *Schema[I], config RelayConfig) (*Relay, error) {
	if s.err != nil {
		return nil, s.err
	}
	if err := config.complete(s.binding.MaxBytes()); err != nil {
		return nil, fmt.Errorf("lockstep: relay config: %w", err)
	}
	r := &Relay{terms: &s.terms, config: config, up: s.format(), down: s.format(), seats: make([]*Peer, config.Seats)}
	r.down.Seats, r.decided.First, r.draft = config.Seats, 1, make(beat.Frame, config.Seats)
	return r, nil
}

// TickRate returns the schema's ticks per second.
func (r *Relay) TickRate() int { return r.terms.cadence.TickRate }

func (r *Relay) ticks(d time.Duration) int64 { return int64(r.terms.cadence.Frames(d)) }

// Greet answers a client's Hello with the welcome for its Start. It refuses another protocol version or schema, and
// names the first difference. Any goroutine may call it.
func (r *Relay) Greet(hello []byte) (welcome []byte, err error) {
	if err := r.terms.agree(hello, "client"); err != nil {
		return nil, err
	}
	return slices.Clone(r.terms.greeting), nil
}

// Accept takes the connection of a client that was greeted, with the game's data about it. The client is seated in
// the next tick. Any goroutine may call it.
func (r *Relay) Accept(conn afterimage.Conn, data any) {
	p := &Peer{line: newLine(conn), relay: r, data: data, seat: Spectator}
	r.mu.Lock()
	closed := r.closed
	if closed == "" {
		r.arrivals = append(r.arrivals, p)
	}
	r.mu.Unlock()
	if closed != "" {
		p.Kick(closed)
	}
}

// Tick reads what has arrived, decides what it can, sends the result, and runs step, which may be nil. Call it
// TickRate times a second. The step's Tick counts these calls, and so is not the match's.
func (r *Relay) Tick(now time.Time, step func(*afterimage.Step)) {
	r.now = now
	r.mu.Lock()
	arrivals := r.arrivals
	r.arrivals = nil
	r.mu.Unlock()
	for _, p := range arrivals {
		r.admit(p)
	}
	for _, p := range r.peers {
		p.receive(now, maxPacketsPerTick, p)
	}
	r.dismiss()
	if r.clock > 0 || r.ready() >= r.config.StartWith {
		r.advance()
	}
	for _, p := range r.peers {
		p.send()
	}
	r.run(step)
}

func (r *Relay) run(step func(*afterimage.Step)) {
	if r.calls++; step != nil {
		step(&afterimage.Step{Tick: r.calls, Dt: 1 / float32(r.TickRate())})
	}
}

func (r *Relay) admit(p *Peer) {
	seat := r.config.Seat(p.data)
	if seat == AnySeat {
		seat = slices.IndexFunc(r.seats, func(p *Peer) bool { return p == nil || p.err != nil }) // or Spectator
	}
	switch {
	case seat < Spectator || seat >= len(r.seats):
		p.Kick(fmt.Sprintf("there is no seat %d in a match of %d", seat, len(r.seats)))
	case seat == Spectator && r.spectators() >= r.config.MaxSpectators:
		p.Kick("the match is full")
	case seat != Spectator:
		if old := r.seats[seat]; old != nil {
			old.Kick("another connection took the seat")
		}
		p.seat, r.seats[seat] = seat, p
	}
	r.peers = append(r.peers, p)
	p.joinedAt = r.clock
	p.post(newParcel(kindSeat, seatHead{int8(p.seat), int8(len(r.seats)), r.clock == 0}))
	if r.clock == 0 {
		p.beginAt(0)
		p.playsFrom = 1
	}
}

func (r *Relay) spectators() (count int) {
	for _, p := range r.peers {
		if p.seat == Spectator && p.err == nil {
			count++
		}
	}
	return count
}

func (r *Relay) ready() (count int) {
	for p := range r.players {
		if p.loaded {
			count++
		}
	}
	return count
}

// players yields the connected peers that have a seat, in its order.
func (r *Relay) players(yield func(*Peer) bool) {
	for _, p := range r.seats {
		if p != nil && p.err == nil && !yield(p) {
			return
		}
	}
}

// dismiss leaves the old lists as they are, since the game may be ranging over them.
func (r *Relay) dismiss() {
	r.left = nil
	for _, p := range r.peers {
		if p.err != nil {
			r.left = append(r.left, p)
			if p.seat != Spectator && r.seats[p.seat] == p {
				r.seats[p.seat] = nil
			}
		}
	}
	if r.left != nil {
		r.peers = slices.DeleteFunc(slices.Clone(r.peers), func(p *Peer) bool { return p.err != nil })
	}
}

func (r *Relay) advance() {
	r.clock++
	for r.decided.Last() < r.clock && r.fillDraft(r.decided.Last()+1) {
		frame, _ := r.decided.At(r.decided.Last())
		if !slices.Equal(frame, r.draft) {
			frame = slices.Clone(r.draft)
		}
		r.decided.Push(frame)
	}
	r.decided.DropBefore(r.clock - r.ticks(history))
	r.judge()
	r.handOver()
}

// fillDraft gathers a tick's inputs, and reports false if one is still worth waiting for.
func (r *Relay) fillDraft(tick int64) (complete bool) {
	clear(r.draft)
	for p := range r.players {
		if r.draft[p.seat], complete = p.input(tick); !complete {
			return false
		}
	}
	return true
}

// Close tells every client the reason and disconnects it. It then runs step, which may be nil, a last time, with
// all the peers in Left. It may be called within a tick.
func (r *Relay) Close(reason string, step func(*afterimage.Step)) {
	r.mu.Lock()
	closed, waiting := r.closed, r.arrivals
	r.closed, r.arrivals = cmp.Or(closed, reason, "the relay has closed"), nil
	r.mu.Unlock()
	if closed != "" {
		return
	}
	for _, p := range slices.Concat(r.peers, waiting) {
		p.Kick(r.closed)
	}
	r.dismiss()
	r.referee.found = nil
	r.run(step)
}

// Decided returns the newest tick whose inputs are final, which is 0 until the match starts.
func (r *Relay) Decided() int64 { return r.decided.Last() }

// Peers yields the players and spectators, in the order in which they joined.
func (r *Relay) Peers() iter.Seq[*Peer] { return slices.Values(r.peers) }

// Left yields the peers that left in the latest tick.
func (r *Relay) Left() iter.Seq[*Peer] { return slices.Values(r.left) }

// Desyncs yields those that were found in the latest tick.
func (r *Relay) Desyncs() iter.Seq[*Desync] { return slices.Values(r.referee.found) }
