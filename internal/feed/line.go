package feed

import (
	"slices"

	"github.com/afterimage/afterimage/internal/entropy"
)

// A sharedRecord is an entity's record for one age of basis. It has no words if there is no news, or none to share.
type sharedRecord struct {
	words [3]entropy.Word
	label label
}

// A label is a record's count of words and its cost, in fields so wide that a view's labels can be added up. Above
// them, two bits say that the entity has news, and that this is no plain Delta. It is 0 for an entity with no news.
type label uint64

const (
	perCost label = 1 << 32
	isOdd   label = 1 << 62
	isNews  label = 1 << 63
)

func (l label) words() int { return int(uint32(l)) }
func (l label) cost() int  { return int(l % isOdd / perCost) }

func (r *sharedRecord) set(words []entropy.Word, onCourse bool) {
	if len(words) == 0 || len(words) > len(r.words) {
		r.label = isNews | isOdd
		return
	}
	copy(r.words[:], words)
	r.label = isNews + label(len(words)) + label(entropy.Cost(words))*perCost + label(bit(onCourse))*isOdd
}

func (r *sharedRecord) setWord(word entropy.Word) {
	r.words[0], r.label = word, isNews+1+label(word.Cost())*perCost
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

// offer lines up the n-th group, plans to share the records of those of its slots that may, and returns their cost.
func (l *line) offer(p *plan, records []sharedRecord, stride, n int, indexes []int32, mayShare uint64) (cost int) {
	first := n * 64
	changed, odd := lineUp(l.words, l.before[first:][:len(indexes)+1], records, stride, indexes)
	p.changed, p.shared, p.passedOver = changed, changed&mayShare, changed&^mayShare
	cost = l.between(first, first+len(indexes)).cost()
	for slot := range members(n, p.passedOver) {
		cost -= l.between(slot, slot+1).cost()
	}
	for slot := range members(n, odd&p.shared) {
		p.shared &^= bit(l.between(slot, slot+1).words() == 0) << (slot % 64)
	}
	p.odd = odd & p.shared
	return cost
}

// lineUpPortably copies each record whole and then steps over as many words as it has, because no branch on that could
// be predicted. before[0] is given.
func lineUpPortably(words []entropy.Word, before []label, records []sharedRecord, stride int, indexes []int32) (
	news, odd uint64,
) {
	sum, after := before[0], before[1:][:len(indexes)]
	for i, index := range indexes {
		r := &records[int(index)*stride]
		to := (*[3]entropy.Word)(words[sum.words():])
		to[0], to[1], to[2] = r.words[0], r.words[1], r.words[2]
		sum, news, odd = sum+r.label, news>>1|uint64(r.label&isNews), odd>>1|uint64(r.label&isOdd)<<1
		after[i] = sum
	}
	return news >> (64 - len(indexes)), odd >> (64 - len(indexes))
}
