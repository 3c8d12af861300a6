package entropy

import "github.com/afterimage/afterimage/internal/wide"

// Phrases writes a Phrase for each of many members at once, where wide.Supported. The vector routines take the symbols
// that fit the open word, and leave each of the others to a Phrase.
type Phrases struct {
	low, size wide.Column // of the open words
	// set holds the members that a routine is to work on, and then those that it has left.
	set      wide.Set
	words    [wide.Size][]Word
	single   Phrase
	fewWords [wide.Size][4]Word // is where words lie, until one needs more
}

// Start begins a member's phrase with the symbols of a Draft, which must be one word.
func (p *Phrases) Start(member int, d Draft) {
	p.low[member], p.size[member], p.words[member] = int64(d.low), int64(d.size), p.words[member][:0]
}

// Lend lets a Phrase go on with a member's phrase, until TakeBack.
func (p *Phrases) Lend(member int, to *Phrase) {
	if p.words[member] == nil {
		p.words[member] = p.fewWords[member][:0]
	}
	*to = Phrase{low: uint64(p.low[member]), size: uint64(p.size[member]), words: p.words[member]}
}

// TakeBack follows Lend.
func (p *Phrases) TakeBack(member int, from *Phrase) {
	from.open()
	p.low[member], p.size[member], p.words[member] = int64(from.low), int64(from.size), from.words
}

// Flag is Phrase.Flag for some members, at least one.
func (p *Phrases) Flag(members wide.Set, set *wide.Set, chance *wide.Column) {
	p.set = members
	wideFlag(p, set, chance)
	for m := range p.set.Members() {
		p.Lend(m, &p.single)
		p.single.Flag(*set>>m&1 != 0, uint32(chance[m]))
		p.TakeBack(m, &p.single)
	}
}

// Near is Phrase.Near for some members, at least one.
func (p *Phrases) Near(members wide.Set, v, guess, spread *wide.Column) {
	p.set = members
	wideNear(p, v, guess, spread, &bells[0])
	for m := range p.set.Members() {
		p.Lend(m, &p.single)
		p.single.Near(v[m], guess[m], spread[m])
		p.TakeBack(m, &p.single)
	}
}

// End appends a member's finished phrase to words.
func (p *Phrases) End(member int, words []Word) []Word {
	words = append(words, p.words[member]...)
	if p.size[member] == wholeWord {
		return words
	}
	return append(words, Word{uint32(p.low[member]), uint32(p.size[member])})
}

// Word returns a member's finished phrase if that is one word, as most are.
func (p *Phrases) Word(member int) (Word, bool) {
	return Word{uint32(p.low[member]), uint32(p.size[member])}, len(p.words[member]) == 0
}
