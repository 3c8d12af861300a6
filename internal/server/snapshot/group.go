package snapshot

import "iter"

// A group is 64 slots, as sets of bits. They let a frame deal with most slots without touching them.
type group struct {
	// known slots have an acknowledged sample, and streaming ones one of the basis's frame.
	known, streaming uint64
	// Most slots have a record in every packet, so their own state is left alone. Those that sharesAcked use the
	// Sender's acked frames, and running ones were sent in both of the last two frames.
	sharesAcked, running uint64
	// gapless slots have had a record in each full frame by which they had changed, and in no other, as far back as a
	// basis looks, and the client has them all up to its basis. behind ones have had changes and no record since the
	// last packet.
	gapless, behind uint64
	// periodic slots may be sent at a fixed period.
	periodic uint64
	// announced slots are those that the client may have heard of.
	announced uint64
	// stale slots have changes that have not been sent, and forced ones are due at once, whatever has changed.
	stale, forced uint64
	// waiting slots were due in the last frame and not sent, and sentLast ones were sent.
	waiting, sentLast uint64
	// slowed slots had an interval of their own when they last changed, and overdue ones have missed their turn.
	slowed, overdue uint64
	// While the server sheds, far slots wait for full frames. deferred ones are stale, but set aside until they may go.
	far, deferred uint64
	// repeating slots owe a repeat of their last record, and heartbeat ones are sent whole at intervals.
	repeating, heartbeat uint64
	// moving slots were not at rest in their last record, unless that was their first: the move to it was out of view.
	moving uint64
	// leaving slots have a departure that is not acknowledged yet. Their entity is destroyed, has returned, or neither.
	leaving, destroyed, returned uint64
	// bulky slots needed a transfer for their last record, and pinned ones have one on its way.
	bulky, pinned uint64
	// predicted slots are the client's to predict, and hurried ones may have a message waiting for them.
	predicted, hurried uint64
	// asleep slots are predicted ones that the client is told are asleep, and wasPredicted ones are leaving.
	asleep, wasPredicted uint64
	// special slots are seen as another viewer than a stranger.
	special uint64
	// raised slots have an oldest baseline later than their appearance.
	raised uint64
	// referring slots hold a reference to some entity, and relinked ones may have to send their references.
	referring, relinked uint64
}

// A plan is what one group does in this frame.
type plan struct {
	// changed slots have changed in this frame, and resting ones are at rest.
	changed, resting uint64
	// held slots wait for their turn.
	held uint64
	// shed slots are left out by an overloaded server, and wasDeferred ones have changes from a frame in which they were.
	shed, wasDeferred uint64
	// optional slots have changes that may be left out.
	optional uint64
	// estimated slots have their error worked out, as those toEstimate will.
	toEstimate, estimated uint64
	// due slots should have a record, and chosen ones have one. Those that are oversize need a transfer.
	due, chosen, oversize uint64
	// batch is the slots to make records for next. Its own ones need more than a shared Delta, or something else.
	batch, own uint64
	// shared ones of the batch have a record that was made ahead.
	shared     uint64
	sharedCost int
	// These say which op a chosen slot has.
	onCourse, whole, withRefs uint64
	// expected slots are those that the client takes to have a Delta.
	expected uint64
	// written slots are in a packet, and transferred ones in a stream.
	written, transferred uint64
}

func (s *Sender) groupOf(slot int) (g *group, bit uint64) {
	return &s.groups[slot>>6], 1 << (slot & 63)
}

func (w *Worker) planOf(slot int) (p *plan, bit uint64) { return &w.plans[slot>>6], 1 << (slot & 63) }

// members yields the slots in one set of the n-th group.
func members(n int, set uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for set != 0 && yield(n*64+lowest(set)) {
			set &= set - 1
		}
	}
}

// lowest returns the first member of a set, by a de Bruijn sequence. On amd64, bits.TrailingZeros64 waits for whatever
// its register last held, which is often a cache miss, and then no two turns of a loop overlap.
func lowest(set uint64) int { return int(lowestBits[set&-set*deBruijn>>58]) & 63 }

const deBruijn = 0x03f79d71b4ca8b09

var lowestBits = func() (table [64]uint8) {
	for bit := range uint8(64) {
		table[uint64(deBruijn)<<bit>>58] = bit
	}
	return table
}()

// between returns the n-th group's part of the slots [from, to).
func between(n, from, to int) uint64 {
	below := func(slot int) uint64 { return 1<<uint(max(slot-64*n, 0)) - 1 }
	return below(to) &^ below(from)
}

func oneIf(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// Delivered reports whether the client has acknowledged the entity in a slot.
func (s *Sender) Delivered(slot int) bool {
	g, bit := s.groupOf(slot)
	return g.known&bit != 0
}

// force makes a slot due at once, whatever has changed.
func (s *Sender) force(slot int) {
	g, bit := s.groupOf(slot)
	g.forced |= bit
}

// forgetEntity clears what only a slot with an entity in view has.
func (g *group) forgetEntity(bit uint64) {
	g.stale, g.repeating, g.heartbeat, g.raised = g.stale&^bit, g.repeating&^bit, g.heartbeat&^bit, g.raised&^bit
	g.bulky, g.pinned, g.referring, g.relinked = g.bulky&^bit, g.pinned&^bit, g.referring&^bit, g.relinked&^bit
	g.predicted, g.hurried, g.special = g.predicted&^bit, g.hurried&^bit, g.special&^bit
	g.far, g.deferred = g.far&^bit, g.deferred&^bit
}

// forgetAppearance clears the rest.
func (g *group) forgetAppearance(bit uint64) {
	g.forgetEntity(bit)
	g.known, g.streaming, g.announced = g.known&^bit, g.streaming&^bit, g.announced&^bit
	g.sharesAcked, g.running, g.gapless = g.sharesAcked&^bit, g.running&^bit, g.gapless&^bit
	g.forced, g.waiting, g.sentLast = g.forced&^bit, g.waiting&^bit, g.sentLast&^bit
	g.slowed, g.overdue, g.moving = g.slowed&^bit, g.overdue&^bit, g.moving&^bit
	g.leaving, g.destroyed, g.returned = g.leaving&^bit, g.destroyed&^bit, g.returned&^bit
	g.wasPredicted &^= bit
}
