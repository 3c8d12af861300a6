package uplink

import (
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

// readGolomb reports false for a code that is cut short, or longer than a span's difference can need.
func readGolomb(r *bitpack.Reader, order int) (v uint32, ok bool) {
	for n := order; n <= maxSpanBits; n++ {
		if r.Bool() {
			return uint32(r.Bits(n)) + 1<<n - 1<<order, r.Err() == nil
		}
	}
	return 0, false
}
