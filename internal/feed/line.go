package feed

import (
	"math/bits"
	"slices"

	"github.com/afterimage/afterimage/internal/entropy"
)

// A sharedRecord is an entity's record for one age of basis. It has no words if there is no news, or none to share.
type sharedRecord struct {
	words [3]entropy.Word
	label label
}

// A label is a record's count of words and its cost, in fields so wide that a view's labels can be added up, and a
// bit which says that the entity has news but no plain Delta.
type label uint64

const (
	perCost label = 1 << 32
	isOdd   label = 1 << 63
)

func (l label) words() int { return int(uint32(l)) }
func (l label) cost() int  { return int(l &^ isOdd / perCost) }

func (r *sharedRecord) set(words []entropy.Word, onCourse bool) {
	if len(words) == 0 || len(words) > len(r.words) {
		r.label = isOdd
		return
	}
	for i, word := range words {
		r.words[i] = word
	}
	r.label = label(len(words)) + label(entropy.Cost(words))*perCost + label(bit(onCourse))*isOdd
}

// A line holds the shared records of all of one client's slots, end to end, so that the coder can take long runs.
type line struct {
	words []entropy.Word
	// before sums up, for each slot and the end, the labels of the slots before it.
	before []label
}

func (l *line) reset(slots int) {
	room := (slots + 1) * len(sharedRecord{}.words)
	l.words, l.before = slices.Grow(l.words[:0], room)[:room], slices.Grow(l.before[:0], slots+1)[:slots+1]
	l.before[0] = 0
}

// between sums up the labels of the slots [from, to).
func (l *line) between(from, to int) label { return l.before[to] - l.before[from] }

func (l *line) wordsOf(from, to int) []entropy.Word {
	return l.words[l.before[from].words():l.before[to].words()]
}

// offer lines up the n-th group, and plans to share its records, but for some that it must pass over. Those must
// include any entrant, whose news is not among the changed. It returns the cost of the rest.
func (l *line) offer(p *plan, records []sharedRecord, stride, n int, indexes []int32, passOver uint64) (cost int) {
	first := n * 64
	odd := lineUp(l.words, l.before[first:][:len(indexes)+1], records, stride, indexes)
	cost = l.between(first, first+len(indexes)).cost()
	for slot := range members(n, passOver) {
		cost -= l.between(slot, slot+1).cost()
	}
	p.shared, p.passedOver = p.changed&^passOver, passOver
	for slot := range members(n, odd&p.shared) {
		p.shared &^= bit(l.between(slot, slot+1).words() == 0) << (slot % 64)
	}
	p.odd = odd & p.shared
	return cost
}

// lineUpPortably copies each record whole and then steps over as many words as it has, because no branch on that could
// be predicted. before[0] is given. It returns a bit for each record that is odd.
func lineUpPortably(words []entropy.Word, before []label, records []sharedRecord, stride int, indexes []int32) uint64 {
	sum, after, odd := before[0], before[1:][:len(indexes)], uint64(0)
	for i, index := range indexes {
		r := &records[int(index)*stride]
		to := (*[3]entropy.Word)(words[sum.words():])
		to[0], to[1], to[2] = r.words[0], r.words[1], r.words[2]
		sum, odd = sum+r.label, odd<<1|uint64(r.label>>63)
		after[i] = sum
	}
	return bits.Reverse64(odd) >> (64 - len(indexes))
}
