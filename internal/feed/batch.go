package feed

import (
	"math/bits"
	"slices"

	"github.com/afterimage/afterimage/internal/entropy"
)

// A batch holds the shared records for one age of basis, by entity Index. Each is valid in a frame in which its entity
// has changed. Most are one word, and the parts lie apart so that what every client reads stays in the cache.
type batch struct {
	labels []label
	first  []entropy.Word
	rest   [][maxSharedWords - 1]entropy.Word
}

const maxSharedWords = 3

// A label is a shared record's cost, and what is unusual about it.
type label uint16

const (
	costBits = 10
	// extraWord counts the words after the first.
	extraWord label = 1 << costBits
	onCourse  label = 4 << costBits
	missing   label = 8 << costBits
)

func (l label) cost() int       { return int(l % extraWord) }
func (l label) extraWords() int { return int(l % onCourse / extraWord) }

func (b *batch) resize(n int) {
	b.labels, b.first = slices.Grow(b.labels[:0], n)[:n], slices.Grow(b.first[:0], n)[:n]
	b.rest = slices.Grow(b.rest[:0], n)[:n]
}

// put stores an entity's record, or that it has none.
func (b *batch) put(index int32, words []entropy.Word, isOnCourse bool) {
	if len(words) == 0 || len(words) > maxSharedWords {
		b.labels[index] = missing
		return
	}
	b.labels[index] = label(entropy.Cost(words)) + extraWord*label(len(words)-1) + onCourse*label(bit(isOnCourse))
	if b.first[index] = words[0]; len(words) > 1 {
		copy(b.rest[index][:], words[1:])
	}
}

// offer plans to share the records of those of a group's candidates that have one, and returns their cost.
func (b *batch) offer(p *plan, indexes []int32, candidates uint64) (cost int) {
	if len(b.labels) == 0 {
		return 0
	}
	cost, unusual := sumLabels(b.labels, indexes[:bits.Len64(candidates)], candidates)
	p.shared = candidates
	for slot := range members(0, unusual) {
		l := b.labels[indexes[slot]]
		p.shared &^= bit(l == missing) << slot
		p.odd |= bit(l&onCourse != 0) << slot
		p.long |= bit(l.extraWords() > 0) << slot
	}
	return cost
}

// sumLabels and gatherWords go over every slot and mask those outside the set. That beats finding each set bit,
// which on some processors waits for the last load.
//
//go:noinline
func sumLabels(labels []label, indexes []int32, set uint64) (cost int, unusual uint64) {
	for _, index := range indexes {
		l := uint64(labels[index]) & -(set & 1)
		cost += int(l % uint64(extraWord))
		unusual = unusual>>1 | (uint64(extraWord-1)-l)&(1<<63)
		set >>= 1
	}
	return cost, unusual >> (64 - len(indexes))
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

//go:noinline
func gatherWords(room *[64]entropy.Word, words []entropy.Word, indexes []int32, set uint64) (n int) {
	for _, index := range indexes {
		room[n&63] = words[index]
		n, set = n+int(set&1), set>>1
	}
	return n
}

func (b *batch) appendLong(words []entropy.Word, index int32) []entropy.Word {
	return append(append(words, b.first[index]), b.rest[index][:b.labels[index].extraWords()]...)
}
