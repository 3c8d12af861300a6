package feed

import (
	"math/bits"
	"slices"

	"github.com/afterimage/afterimage/internal/entropy"
)

// A batch holds a frame's shared records for one age of basis, by entity Index. Most are one word, and the parts lie
// apart so that what every client reads stays in the cache.
type batch struct {
	labels   []label
	first    []entropy.Word
	oddities []oddity
}

// A label is a record's cost, above a bit that says to look at its oddity. It is 0 for an entity with no news.
// The bits between leave room to add four labels' flags side by side.
type label uint16

const (
	isOdd   label = 1
	perCost label = 16
)

func (l label) cost() int { return int(l / perCost) }

type oddity struct {
	rest     [2]entropy.Word
	words    uint8 // in all; 0 if there is no record to share
	onCourse bool
}

func (b *batch) reset(n int) {
	b.labels, b.first = slices.Grow(b.labels[:0], n)[:n], slices.Grow(b.first[:0], n)[:n]
	b.oddities = slices.Grow(b.oddities[:0], n)[:n]
	clear(b.labels)
}

// put stores an entity's record, or that it has none.
func (b *batch) put(index int32, words []entropy.Word, onCourse bool) {
	o := &b.oddities[index]
	if len(words) == 0 || len(words) > 1+len(o.rest) {
		b.labels[index], o.words = isOdd, 0
		return
	}
	b.labels[index], b.first[index] = label(entropy.Cost(words))*perCost, words[0]
	if len(words) > 1 || onCourse {
		b.labels[index] |= isOdd
		o.words, o.onCourse = 1+uint8(copy(o.rest[:], words[1:])), onCourse
	}
}

// offer plans to share the records of a group's slots, but for some that it must pass over, and returns their cost.
// Those must include any entrant, whose news is not among the changed.
func (b *batch) offer(p *plan, indexes []int32, passOver uint64) (cost int) {
	if len(b.labels) == 0 {
		return 0
	}
	cost, odd := sumLabels(b.labels, indexes)
	for slot := range members(0, passOver) {
		cost -= b.labels[indexes[slot]].cost()
	}
	p.shared = p.changed &^ passOver
	for slot := range members(0, odd&p.shared) {
		if o := &b.oddities[indexes[slot]]; o.words == 0 {
			p.shared &^= 1 << slot
		} else {
			p.odd |= bit(o.onCourse) << slot
			p.long |= bit(o.words > 1) << slot
		}
	}
	return cost
}

// sumLabels runs for every client, entity in view and frame, so it takes four at a time.
func sumLabels(labels []label, indexes []int32) (cost int, odd uint64) {
	var sum uint64
	n := len(indexes)
	for ; n >= 4; n -= 4 {
		at := (*[4]int32)(indexes[n-4 : n])
		a, b, c, d := uint64(labels[at[0]]), uint64(labels[at[1]]), uint64(labels[at[2]]), uint64(labels[at[3]])
		sum, odd = sum+(a+b+c+d)/uint64(perCost), odd<<4|(a+2*b+4*(c+2*d))%uint64(perCost)
	}
	for ; n > 0; n-- {
		l := labels[indexes[n-1]]
		sum, odd = sum+uint64(l/perCost), odd<<1|uint64(l&isOdd)
	}
	return int(sum), odd
}

// appendShort appends the one-word records of a set of a group's slots.
func (b *batch) appendShort(words []entropy.Word, indexes []int32, set uint64) []entropy.Word {
	if set == 0 {
		return words
	}
	words = slices.Grow(words, 64)
	from := bits.TrailingZeros64(set)
	room := (*[64]entropy.Word)(words[len(words):][:64])
	return words[:len(words)+gatherWords(room, b.first, indexes[from:bits.Len64(set)], set>>from)]
}

// gatherWords copies every slot's word, and keeps those in the set. That beats finding each set bit, which on some
// processors waits for the last load.
//
//go:noinline
func gatherWords(room *[64]entropy.Word, words []entropy.Word, indexes []int32, set uint64) (n int) {
	for _, index := range indexes {
		room[n&63] = words[index]
		n, set = n+int(set&1), set>>1
	}
	return n
}

func (b *batch) appendLong(words []entropy.Word, index int32) []entropy.Word {
	o := &b.oddities[index]
	return append(append(words, b.first[index]), o.rest[:o.words-1]...)
}
