package lockstep

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/lockstep/tickinput"
	"github.com/afterimage/afterimage/internal/sealed"
)

type hostable = sealed.Seal // it makes a host.Server

// relayCore is what a host finds behind the seal.
type relayCore struct{ relay *Relay }

// OnTick has f called as each tick begins. Any goroutine may call it.
func (c relayCore) OnTick(f func()) {
	c.relay.mu.Lock()
	defer c.relay.mu.Unlock()
	c.relay.onTick = append(c.relay.onTick, f)
}

// A Relay runs one match: it keeps the time, decides each tick's inputs, compares checksums and passes snapshots on.
// It is a host.Server.
type Relay struct {
	hostable
	*compiled
	config   RelayConfig
	up, down tickinput.Format

	peers, left []*Peer
	seats       []*Peer

	// calls counts Ticks. clock counts those since the match started: players give tick n's input when it reads n.
	calls, clock int64
	now          time.Time
	decided      tickinput.Log[tickinput.Frame]
	draft        tickinput.Frame
	winners      tickinput.Log[vote] // the checksum that counts as right for each tick
	votes        []vote              // scratch
	desyncs      []*Desync
	snapshot     snapshotCache

	mu       sync.Mutex
	accepted []*Peer
	onTick   []func()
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
	r := &Relay{compiled: &s.compiled, config: config, up: s.format(), down: s.format(), seats: make([]*Peer, config.Seats)}
	r.down.Seats, r.decided.First, r.draft = config.Seats, 1, make(tickinput.Frame, config.Seats)
	r.hostable = sealed.Around(relayCore{r})
	return r, nil
}

// TickRate returns the schema's ticks per second.
func (r *Relay) TickRate() int { return r.cadence.TickRate }

// Greet answers a client's Hello with the welcome for its Start. It refuses another protocol version or schema, and
// names the first difference. Any goroutine may call it.
func (r *Relay) Greet(hello []byte) (welcome []byte, err error) {
	if err := r.checkHandshake(hello, "client"); err != nil {
		return nil, err
	}
	return slices.Clone(r.handshake), nil
}

// Accept takes the connection of a client that was greeted, with the game's data about it. The client is seated in
// the next tick. Any goroutine may call it.
func (r *Relay) Accept(conn afterimage.Conn, data any) {
	p := &Peer{connection: newConnection(conn, r.TickRate()), relay: r, data: data, seat: Spectator}
	r.mu.Lock()
	closed := r.closed
	if closed == "" {
		r.accepted = append(r.accepted, p)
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
	accepted, onTick := r.accepted, r.onTick
	r.accepted = nil
	r.mu.Unlock()
	for _, f := range onTick {
		f()
	}
	for _, p := range accepted {
		r.admit(p)
	}
	for _, p := range r.peers {
		p.reads.Spend(p.receive(now, p.reads.Refill(now, r.TickRate()), p))
	}
	r.removeDisconnected()
	if r.clock > 0 || r.count((*Peer).isReady) >= r.config.StartWith {
		r.advance()
	}
	for _, p := range r.peers {
		p.send()
	}
	r.runStep(step)
}

func (r *Relay) runStep(step func(*afterimage.Step)) {
	r.calls++
	if step != nil {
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
	case seat == Spectator && r.count((*Peer).isSpectator) >= r.config.MaxSpectators:
		p.Kick("the match is full")
	case seat != Spectator:
		if old := r.seats[seat]; old != nil {
			old.Kick("another connection took the seat")
		}
		p.seat, r.seats[seat] = seat, p
	}
	r.peers = append(r.peers, p)
	p.joinedAt = r.clock
	p.enqueue(encodeMessage(kindSeat, seatHeader{int8(p.seat), int8(len(r.seats)), r.clock == 0}))
	if r.clock == 0 {
		p.beginAt(0)
		p.playsFrom = 1
	}
}

// count returns how many of the connected peers match.
func (r *Relay) count(match func(*Peer) bool) (n int) {
	for _, p := range r.peers {
		if p.err == nil && match(p) {
			n++
		}
	}
	return n
}

// players yields the connected peers that have a seat, in seat order.
func (r *Relay) players(yield func(*Peer) bool) {
	for _, p := range r.seats {
		if p != nil && p.err == nil && !yield(p) {
			return
		}
	}
}

// removeDisconnected makes new lists, since the game may be ranging over the old ones.
func (r *Relay) removeDisconnected() {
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
	r.detectDesyncs()
	r.serveSnapshots()
}

// fillDraft gathers a tick's inputs, and reports false if one is still worth waiting for.
func (r *Relay) fillDraft(tick int64) bool {
	clear(r.draft)
	for p := range r.players {
		input, ok := p.input(tick)
		if !ok {
			return false
		}
		r.draft[p.seat] = input
	}
	return true
}

// Close tells every client the reason and disconnects it. It then runs step, which may be nil, a last time, with
// all the peers in Left. It may be called within a tick.
func (r *Relay) Close(reason string, step func(*afterimage.Step)) {
	r.mu.Lock()
	closed, waiting := r.closed, r.accepted
	r.closed, r.accepted = cmp.Or(closed, reason, "the relay has closed"), nil
	r.mu.Unlock()
	if closed != "" {
		return
	}
	for _, p := range slices.Concat(r.peers, waiting) {
		p.Kick(r.closed)
	}
	r.removeDisconnected()
	r.desyncs = nil
	r.runStep(step)
}

// Decided returns the newest tick whose inputs are final, which is 0 until the match starts.
func (r *Relay) Decided() int64 { return r.decided.Last() }

// Peers yields the players and spectators, in the order in which they joined.
func (r *Relay) Peers() iter.Seq[*Peer] { return slices.Values(r.peers) }

// Left yields the peers that left in the latest tick.
func (r *Relay) Left() iter.Seq[*Peer] { return slices.Values(r.left) }

// Desyncs yields those that were found in the latest tick.
func (r *Relay) Desyncs() iter.Seq[*Desync] { return slices.Values(r.desyncs) }
