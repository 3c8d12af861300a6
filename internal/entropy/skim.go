package entropy

// A Skim reads what a Draft writes, and also lives in registers. It takes nothing from its Decoder until Finish,
// so where it fails a Phrase can start over.
type Skim struct{ low, size, point uint64 }

// Skim starts at the decoder's position.
func (d *Decoder) Skim() Skim { return Skim{0, wholeWord, min(d.code/(d.span>>32), wholeWord-1)} }

// Failed reports whether the phrase so far needs a Phrase.
func (s Skim) Failed() bool { return s.size < minOpenSize }

// Finish moves the decoder past the phrase, unless that has Failed.
func (s Skim) Finish(d *Decoder) (ok bool) {
	if s.Failed() {
		return false
	}
	unit := d.span >> 32
	d.narrow(unit*s.low, unit*s.size)
	return true
}

func (s Skim) keep(from, to uint64, shift uint) Skim {
	from, to = s.size*from>>(shift&63), s.size*to>>(shift&63)
	return Skim{s.low + from, to - from, s.point - from}
}

// part returns in which of 2^shift equal parts of the open word the packet lies.
func (s Skim) part(shift uint) uint64 { return ((s.point+1)<<(shift&63) - 1) / s.size }

// Unset reads a flag, and fails if it is set.
func (s Skim) Unset(chance uint32) Skim {
	split := s.size * uint64(chance) >> chanceBits
	if s.point < split {
		return Skim{}
	}
	return Skim{s.low + split, s.size - split, s.point - split}
}

// Near is Phrase.Near.
func (s Skim) Near(guess, spread int64) (Skim, int64) {
	width, dropped := widthOf(spread)
	if s.Failed() || dropped > digitBits {
		return Skim{}, 0
	}
	shape, centre, mirror := aim(guess, width, dropped)
	b, part := &bells[shape], s.part(chanceBits)
	symbol := int64(firstSymbols[shape][part>>(chanceBits-guideBits)])
	for uint64(b[symbol+1]) <= part {
		symbol++
	}
	if symbol >= nearSymbols {
		return Skim{}, 0
	}
	s, mirror = s.keep(uint64(b[symbol]), uint64(b[symbol+1]), chanceBits), mirror^(symbol&1-1)
	bucket := centre + ((symbol+1)>>1 ^ mirror - mirror)
	if dropped == 0 {
		return s, bucket
	}
	digit := s.part(dropped)
	return s.keep(digit, digit+1, dropped), bucket<<dropped | int64(digit)
}

const guideBits = 7

// firstSymbols says where the search of a bell may start, by the top bits of a chance. A search from the first symbol
// ends at a place that the processor cannot guess.
var firstSymbols = func() (all [len(bells)][1 << guideBits]uint8) {
	for shape := range all {
		symbol := uint8(0)
		for top := range all[shape] {
			for int(bells[shape][symbol+1]) <= top<<(chanceBits-guideBits) {
				symbol++
			}
			all[shape][top] = symbol
		}
	}
	return all
}()
