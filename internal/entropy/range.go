// Package entropy is a range coder on two levels. A Phrase folds many symbols into a few Words, once; an Encoder
// then appends a Word to any number of packets for one multiplication each. That is how records are shared between
// clients without rounding each to whole bits, as prefix codes would.
//
// No intermediate value passes 2^53, so a JavaScript decoder needs no big integers.
package entropy

import (
	"encoding/binary"
	"math/bits"
)

const (
	windowBytes = 6
	windowBits  = 8 * windowBytes
	// heldBytes stay in the encoder's register above the window, so that a carry rarely reaches the buffer.
	heldBytes = 8 - windowBytes
)

// A Word is an interval within [0, 2^32): a run of symbols, coded.
type Word struct{ Low, Size uint32 }

// An Encoder writes one packet. Call Reset, code, then Finish.
type Encoder struct {
	low, span uint64
	pos       int
	buf       []byte
}

// Reset starts a packet. The caller must see to it that Len stays within maxBytes.
func (e *Encoder) Reset(maxBytes int) {
	if need := maxBytes + 16; len(e.buf) < need {
		e.buf = make([]byte, need)
	}
	e.low, e.span, e.pos = 0, 1<<windowBits-1, 0
}

// Len is the most that Finish would return now.
func (e *Encoder) Len() int { return e.pos + 1 }

// narrow keeps the part of the interval that starts at offset, and shifts out the bytes which that settles.
func (e *Encoder) narrow(offset, span uint64) {
	low, carry := bits.Add64(e.low, offset, 0)
	if carry != 0 {
		carryInto(e.buf[:e.pos])
	}
	binary.BigEndian.PutUint64(e.buf[e.pos:e.pos+8:e.pos+8], low)
	shift := settledBits(span)
	e.pos += int(shift >> 3)
	e.low, e.span = low<<shift, span<<shift
}

func settledBits(span uint64) uint { return uint(bits.LeadingZeros64(span|1)-(64-windowBits)) & 56 }

func carryInto(settled []byte) {
	for i := len(settled) - 1; ; i-- {
		if settled[i]++; settled[i] != 0 {
			return
		}
	}
}

// Words appends phrases.
func (e *Encoder) Words(words []Word) {
	for len(words) > 0 {
		if words = words[e.wordsUntilCarry(words):]; len(words) > 0 {
			unit := e.span >> 32
			e.narrow(unit*uint64(words[0].Low), unit*uint64(words[0].Size))
			words = words[1:]
		}
	}
}

// wordsUntilCarry is narrow in a loop, with the state in registers, as a server spends much of its time here.
func (e *Encoder) wordsUntilCarry(words []Word) (taken int) {
	low, span, pos, buf := e.low, e.span, uint(e.pos), e.buf
	for ; uint(taken) < uint(len(words)); taken++ {
		unit, w := span>>32, words[taken]
		sum := low + unit*uint64(w.Low)
		if sum < low {
			break
		}
		binary.BigEndian.PutUint64(buf[pos:pos+8:pos+8], sum)
		span = unit * uint64(w.Size)
		shift := settledBits(span)
		low, span, pos = sum<<shift, span<<shift, pos+shift>>3
	}
	e.low, e.span, e.pos = low, span, int(pos)
	return taken
}

// Bits appends the low n bits of v, for n up to 24.
func (e *Encoder) Bits(v uint32, n uint) {
	unit := e.span >> n
	e.narrow(unit*uint64(v&(1<<n-1)), unit)
}

// Flag appends a bit at the given odds, and teaches them the outcome.
func (e *Encoder) Flag(odds *Odds, set bool) {
	span := (e.span >> 16) * uint64(*odds)
	var offset uint64
	if set {
		odds.raise()
	} else {
		odds.lower()
		offset, span = span, e.span-span
	}
	// Most flags settle no byte. The buffer need not hear of those, as it is rewritten from low by the next that does.
	if low := e.low + offset; span >= 1<<(windowBits-8) && low >= offset {
		e.low, e.span = low, span
		return
	}
	e.narrow(offset, span)
}

// Bytes appends bytes as they are. Their count is the caller's to code.
func (e *Encoder) Bytes(data []byte) {
	for _, b := range data {
		e.Bits(uint32(b), 8)
	}
}

// Finish returns the packet, which is valid until the next Reset. It is never empty.
func (e *Encoder) Finish() []byte {
	// The decoder reads zeros past the end, so one more byte always suffices to land inside the interval.
	const rest = 1<<(windowBits-8) - 1
	length := e.pos + 1
	e.narrow(-e.low&rest, 1<<windowBits-1)
	packet := e.buf[heldBytes : heldBytes+length]
	if length > 1 && packet[length-1] == 0 {
		return packet[:length-1]
	}
	return packet
}

// A Decoder reads one packet. Any bytes decode to something; Failed tells when they cannot be an Encoder's.
type Decoder struct {
	code, span uint64
	pos        int
	data       []byte
	failed     bool
}

// Reset starts on a packet.
func (d *Decoder) Reset(data []byte) {
	*d = Decoder{span: 1<<windowBits - 1, data: data}
	d.fill(windowBytes)
	d.narrow(0, d.span)
}

// Failed reports whether the packet was damaged or has run out. Loops whose length a packet states must check it.
func (d *Decoder) Failed() bool { return d.failed }

// Fail marks the packet as damaged.
func (d *Decoder) Fail() { d.failed = true }

func (d *Decoder) narrow(offset, span uint64) {
	d.code -= offset
	if d.code >= span {
		d.code, d.failed = 0, true
	}
	shift := settledBits(span)
	d.span = span << shift
	d.fill(int(shift >> 3))
}

func (d *Decoder) fill(n int) {
	if d.pos+8 <= len(d.data) {
		shift := uint(8 * n)
		d.code = d.code<<shift | binary.BigEndian.Uint64(d.data[d.pos:])>>(64-shift)
		d.pos += n
		return
	}
	for range n {
		d.code <<= 8
		if d.pos < len(d.data) {
			d.code |= uint64(d.data[d.pos])
		} else if d.pos >= len(d.data)+windowBytes {
			d.failed = true
		}
		d.pos++
	}
}

// Bits reads n bits, for n up to 24.
func (d *Decoder) Bits(n uint) uint32 {
	unit := d.span >> n
	v := min(d.code/unit, 1<<n-1)
	d.narrow(unit*v, unit)
	return uint32(v)
}

// Flag reads a bit at the given odds, and teaches them the outcome.
func (d *Decoder) Flag(odds *Odds) bool {
	split := (d.span >> 16) * uint64(*odds)
	if d.code < split {
		odds.raise()
		d.narrow(0, split)
		return true
	}
	odds.lower()
	d.narrow(split, d.span-split)
	return false
}

// Bytes reads n bytes onto dst.
func (d *Decoder) Bytes(dst []byte, n int) []byte {
	for ; n > 0 && !d.failed; n-- {
		dst = append(dst, byte(d.Bits(8)))
	}
	return dst
}
