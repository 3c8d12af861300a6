package patch

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func randomBytes(r *rand.Rand, n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(r.Uint32() >> (22 + r.UintN(12)))
	}
	return data
}

func TestAnEditRoundTripsAndCostsAboutItself(t *testing.T) {
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 0))
		base := randomBytes(r, r.IntN(700))
		from := r.IntN(len(base) + 1)
		inserted := randomBytes(r, r.IntN(9))
		result := slices.Replace(slices.Clone(base), from, min(from+r.IntN(9), len(base)), inserted...)

		patch := Append(nil, result, base)
		dirty := append(slices.Clone(base), bytes.Repeat([]byte{0xff}, r.IntN(20))...)[:len(base)]
		if got, ok := Apply(dirty, patch, len(result)); !ok || !bytes.Equal(got, result) {
			t.Fatalf("seed %d: got %x (%v), want %x", seed, got, ok, result)
		}
		if len(patch) > len(inserted)+10 {
			t.Fatalf("seed %d: %d new bytes took %d", seed, len(inserted), len(patch))
		}
	}
}

func TestUnrelatedDataRoundTripsWithinMaxBytes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 1000 {
		base, result := randomBytes(r, r.IntN(300)), randomBytes(r, r.IntN(300))
		patch := Append(nil, result, base)
		if got, ok := Apply(base, patch, len(result)); !ok || !bytes.Equal(got, result) || len(patch) > MaxBytes(len(result)) {
			t.Fatalf("got %x (%v) from %d bytes, want %x", got, ok, len(patch), result)
		}
	}
}

func TestGarbageFailsOrKeepsToTheLimit(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	for range 5000 {
		if got, ok := Apply(randomBytes(r, r.IntN(9)), randomBytes(r, r.IntN(9)), 12); ok && len(got) > 12 {
			t.Fatalf("got %d bytes", len(got))
		}
	}
}
