package uplink

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/afterimage/afterimage/bitpack"
)

// Delta coding sends records as differences, each from the one before. It names the spans of bits that vary anywhere
// among them, and then gives each span's difference in each record. So a constant costs nothing, and a number that
// moves costs about the bits of its steps. It needs no schema: a packet can be taken apart whatever its input types.

const (
	// maxSpanBits keeps every code within JavaScript's 32-bit operators.
	maxSpanBits = 30
	// The orders of the codes for the count of spans, and for a span's gap and width.
	countOrder, placeOrder = 1, 3
)

// A record is an input, padded with zeros. The spare bytes let any span be read as one word.
type record [recordBytes + 7]byte

func (r *record) word(at int) uint64 { return binary.LittleEndian.Uint64(r[at:]) }

// A span is adjacent bits of a record, taken as one number. Its differences are Golomb codes of an order.
type span struct{ start, width, order int }

func (s span) end() int       { return s.start + s.width }
func (s span) mask() uint32   { return 1<<s.width - 1 }
func (s span) orderBits() int { return bits.Len(uint(s.width - 1)) }

func (s span) get(r *record) uint32 {
	return uint32(r.word(s.start/8)>>(s.start%8)) & s.mask()
}

// difference is zigzagged, and wraps at the span's width.
func (s span) difference(from, to *record) uint32 {
	d := int32(s.get(to)-s.get(from)) << (32 - s.width) >> (32 - s.width)
	return uint32(d<<1 ^ d>>31)
}

// add undoes difference.
func (s span) add(r *record, difference uint32) {
	was, at := s.get(r), s.start/8
	flips := (was ^ (was + (difference>>1 ^ -(difference & 1)))) & s.mask()
	binary.LittleEndian.PutUint64(r[at:], r.word(at)^uint64(flips)<<(s.start%8))
}

// A deltaEncoder keeps its memory between uses.
type deltaEncoder struct {
	records []record
	spans   []span
}

// append appends the differences of all inputs but the first.
func (e *deltaEncoder) append(dst []byte, run []*Input) []byte {
	e.records = slices.Grow(e.records[:0], len(run))[:len(run)]
	for i, in := range run {
		in.toRecord(&e.records[i])
	}
	e.findSpans()

	var w bitpack.Writer
	w.Reset(dst)
	writeGolomb(&w, uint32(len(e.spans)), countOrder)
	end := 0
	for _, s := range e.spans {
		writeGolomb(&w, uint32(s.start-end), placeOrder)
		writeGolomb(&w, uint32(s.width-1), placeOrder)
		w.Bits(uint64(s.order), s.orderBits())
		end = s.end()
	}
	for i := range len(run) - 1 {
		for _, s := range e.spans {
			writeGolomb(&w, s.difference(&e.records[i], &e.records[i+1]), s.order)
		}
	}
	dst, _ = w.Finish() // every value fits its width
	return dst
}

// findSpans covers the bits that vary. One number may have constant bits among them, so it joins spans where that pays.
func (e *deltaEncoder) findSpans() {
	var flips record
	for at := 0; at < recordBytes; at += 8 {
		var word uint64
		for i := range e.records {
			word |= e.records[i].word(at) ^ e.records[0].word(at)
		}
		binary.LittleEndian.PutUint64(flips[at:], word)
	}
	varying := bytes.TrimRight(flips[:], "\x00")
	varies := func(bit int) bool { return bit < 8*len(varying) && varying[bit/8]>>(bit%8)&1 != 0 }
	e.spans = e.spans[:0]
	lastCost := 0
	for start := 0; start < 8*len(varying); start++ {
		if !varies(start) {
			continue
		}
		end := start + 1
		for varies(end) && end-start < maxSpanBits {
			end++
		}
		s, cost := e.bestSpan(start, end)
		if last := len(e.spans) - 1; last >= 0 && end-e.spans[last].start <= maxSpanBits {
			if joined, joinedCost := e.bestSpan(e.spans[last].start, end); joinedCost <= lastCost+cost {
				s, cost, e.spans = joined, joinedCost, e.spans[:last]
			}
		}
		e.spans, lastCost, start = append(e.spans, s), cost, end-1
	}
}

// bestSpan returns a span with its best order, and about how many bits it takes in all.
func (e *deltaEncoder) bestSpan(start, end int) (s span, cost int) {
	s, cost = span{start: start, width: end - start}, math.MaxInt
	var costs [maxSpanBits]int
	for i := range len(e.records) - 1 {
		d := s.difference(&e.records[i], &e.records[i+1])
		for order := range s.width {
			costs[order] += golombBits(d, order)
		}
	}
	for order, c := range costs[:s.width] {
		if c < cost {
			s.order, cost = order, c
		}
	}
	return s, cost + 2*(placeOrder+1) + s.orderBits()
}

// A deltaDecoder holds one record, and moves it on to the next.
type deltaDecoder struct {
	record record
	spans  []span
}

// readSpans reports whether they are well formed.
func (d *deltaDecoder) readSpans(r *golombReader) bool {
	d.spans = d.spans[:0]
	end := 0
	for range r.golomb(countOrder) {
		gap, extra := r.golomb(placeOrder), r.golomb(placeOrder)
		if r.failed || extra >= maxSpanBits || gap+extra >= uint32(8*recordBytes-end) {
			return false
		}
		s := span{start: end + int(gap), width: int(extra) + 1}
		s.order = int(r.bits(s.orderBits()))
		d.spans, end = append(d.spans, s), s.end()
	}
	return !r.failed
}

// next applies one record's differences, and reports whether they are well formed.
func (d *deltaDecoder) next(r *golombReader) bool {
	for _, s := range d.spans {
		s.add(&d.record, r.golomb(s.order))
	}
	return !r.failed
}
