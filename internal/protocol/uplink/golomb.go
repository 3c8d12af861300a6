package uplink

import (
	"encoding/binary"
	"math/bits"

	"github.com/afterimage/afterimage/bitpack"
)

// The exponential Golomb code of an order suits numbers of about that many bits, and spends two on each bit more.

func golombBits(v uint32, order int) int { return 2*bits.Len32(v+1<<order) - 1 - order }

func writeGolomb(w *bitpack.Writer, v uint32, order int) {
	v += 1 << order
	n := bits.Len32(v) - 1
	w.Bits(0, n-order)
	w.Bool(true)
	w.Bits(uint64(v-1<<n), n)
}

// A golombReader looks ahead, which a bitpack.Reader cannot, so that it counts a code's zeros in one step.
type golombReader struct {
	data []byte
	at   int // in bits
	// failed is set by a code that is cut short, or longer than a span's difference can need.
	failed bool
}

// peek returns at least the next 57 bits, with zeros past the end.
func (r *golombReader) peek() (word uint64) {
	rest := r.data[min(r.at/8, len(r.data)):]
	if len(rest) >= 8 {
		word = binary.LittleEndian.Uint64(rest)
	} else {
		for i, b := range rest {
			word |= uint64(b) << (8 * i)
		}
	}
	return word >> (r.at % 8)
}

func (r *golombReader) bits(n int) uint32 {
	v := uint32(r.peek()) & (1<<n - 1)
	r.at += n
	r.failed = r.failed || r.at > 8*len(r.data)
	return v
}

func (r *golombReader) golomb(order int) uint32 {
	zeros := bits.TrailingZeros64(r.peek())
	n := order + zeros
	if n > maxSpanBits {
		r.failed = true
		return 0
	}
	r.at += zeros + 1
	return r.bits(n) + 1<<n - 1<<order
}
