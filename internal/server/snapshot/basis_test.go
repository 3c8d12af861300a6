package snapshot

import (
	"math/rand/v2"
	"testing"

	"github.com/afterimage/afterimage/internal/protocol/codec"
	"github.com/afterimage/afterimage/internal/server/world"
)

// trimPlainly is trim, one sample at a time.
func trimPlainly(b basis, s *world.SteadyAges) (basis, bool) {
	var ages [codec.MaxBasis]int64
	var trimmed basis
	for i, age := range ages[:b.ages(&ages)] {
		switch {
		case age > int64(s.Moving) && i > 0 && age <= int64(s.OtherStatus):
			return trimmed, true
		case age > int64(min(s.Moving, s.Contiguous)):
			return b, false
		case i == 0:
			trimmed.age = age
		default:
			trimmed.gaps |= uint64(age-ages[i-1]) << (8 * (i - 1))
		}
	}
	return trimmed, b.age != 0
}

func TestTrimAgreesWithAPlainLoop(t *testing.T) {
	r, steadyOnes := rand.New(rand.NewPCG(1, 0)), 0
	for range 200_000 {
		b := basis{age: r.Int64N(1 << r.IntN(9))}
		for i := range r.IntN(codec.MaxBasis) * int(min(b.age, 1)) {
			b.gaps |= (1 + r.Uint64N(1<<r.IntN(7))) << (8 * i)
		}
		s := world.SteadyAges{Moving: uint8(r.IntN(1 << r.IntN(9))), Contiguous: uint8(r.IntN(256))}
		s.OtherStatus = s.Moving + uint8(r.IntN(256-int(s.Moving))>>r.IntN(8))
		got, steady := b.trim(&s)
		if want, wantSteady := trimPlainly(b, &s); got != want || steady != wantSteady {
			t.Fatalf("%x with %+v: got %x %v, want %x %v", b, s, got, steady, want, wantSteady)
		}
		steadyOnes += int(oneIf(steady))
	}
	if steadyOnes < 10_000 {
		t.Fatalf("only %d were steady", steadyOnes)
	}
}
