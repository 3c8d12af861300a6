package entropy

// A Draft writes what a Phrase would, if that is one word with no far misses. It lives in registers, which makes it
// several times as fast. Whether it succeeded shows only at the end.
type Draft struct{ low, size uint64 }

// NewDraft returns a Draft with no symbols.
func NewDraft() Draft { return Draft{0, wholeWord} }

// Word returns the finished phrase, or false if it needs a Phrase.
func (d Draft) Word() (Word, bool) { return Word{uint32(d.low), uint32(d.size)}, d.size >= minOpenSize }

func (d Draft) keep(from, to uint64, shift uint) Draft {
	from, to = d.size*from>>shift, d.size*to>>shift
	return Draft{d.low + from, to - from}
}

// Flag is Phrase.Flag.
func (d Draft) Flag(set bool, chance uint32) Draft {
	split := d.size * uint64(chance) >> chanceBits
	if set {
		return Draft{d.low, split}
	}
	return Draft{d.low + split, d.size - split}
}

// Near is Phrase.Near.
func (d Draft) Near(v, guess, spread int64) Draft {
	width, dropped := widthOf(spread)
	shape, centre, mirror := aim(guess, width, dropped)
	symbol := nearSymbol((v>>dropped - centre) ^ mirror - mirror)
	if symbol >= nearSymbols || dropped > digitBits {
		return Draft{}
	}
	b := &bells[shape]
	d = d.keep(uint64(b[symbol]), uint64(b[symbol+1]), chanceBits)
	digit := uint64(v) & (1<<dropped - 1)
	return d.keep(digit, digit+1, dropped)
}
