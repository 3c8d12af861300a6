package entropy

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// A symbol codes one value in either direction, and reports whether that is what came out.
type symbol func(*SymbolCoder) bool

const widest = 4 * (WidestOctave - NarrowestOctave)

func anySize(r *rand.Rand) uint32 { return r.Uint32() >> r.UintN(33) }

func anySigned(r *rand.Rand) int64 { return int64(r.Int32()-r.Int32()) >> r.UintN(32) }

func randomSymbol(r *rand.Rand) symbol {
	v, n, most, signed := anySize(r), r.UintN(33), anySize(r), anySigned(r)
	set, chance := r.IntN(2) == 0, 1+r.Uint32N(Certain-1)
	bell, _ := Bell(r.Int32N(widest+1), r.Int32N(Offsets))
	shape := [...]Shape{bell, Spike(r.Int32N(widest + 1)), Plain(r.Int32N(32))}[r.IntN(3)]
	// A reader must not depend on the value that it is passed.
	given := func(p *SymbolCoder, v int64) int64 {
		if p.Reading() {
			return 77
		}
		return v
	}
	digits, bounded := uint32(uint64(v)%(1<<n)), min(v, most)
	return [...]symbol{
		func(p *SymbolCoder) bool { return p.Flag(set != p.Reading(), chance) == set },
		func(p *SymbolCoder) bool { return p.Bits(uint32(given(p, int64(digits))), n) == digits },
		func(p *SymbolCoder) bool { return p.Uniform(uint32(given(p, int64(bounded))), most) == bounded },
		func(p *SymbolCoder) bool { return p.Natural(uint32(given(p, int64(v)))) == v },
		func(p *SymbolCoder) bool { return p.Signed(int32(given(p, signed))) == int32(signed) },
		func(p *SymbolCoder) bool { return p.Residual(int32(given(p, signed)), shape) == int32(signed) },
	}[r.IntN(6)]
}

func write(symbols []symbol) []Interval {
	var p SymbolCoder
	p.Write(nil)
	for _, s := range symbols {
		s(&p)
	}
	return p.End()
}

func randomSymbols(r *rand.Rand) []symbol {
	symbols := make([]symbol, r.IntN(40))
	for i := range symbols {
		symbols[i] = randomSymbol(r)
	}
	return symbols
}

func TestSymbolsFlagsAndCountsRoundTrip(t *testing.T) {
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 0))
		symbols, count, flags := randomSymbols(r), anySize(r), r.Uint64()&r.Uint64()
		var e Encoder
		e.Reset(1000)
		prob, counts := Even, NewCountModel()
		e.Count(&counts, count)
		e.Intervals(write(symbols))
		for i := range 64 {
			e.Flag(&prob, flags>>i&1 != 0)
		}
		most, packet := e.Len(), e.Finish()

		var d Decoder
		var p SymbolCoder
		d.Reset(packet)
		prob, counts = Even, NewCountModel()
		same := d.Count(&counts) == count
		p.Read(&d)
		for _, s := range symbols {
			same = s(&p) && same
		}
		p.End()
		for i := range 64 {
			same = d.Flag(&prob) == (flags>>i&1 != 0) && same
		}
		if !same || d.Failed() || len(packet) > most {
			t.Fatalf("seed %d: same %v, failed %v, %d bytes of at most %d", seed, same, d.Failed(), len(packet), most)
		}
	}
}

func TestRiceCodesRoundTripAsTheirMeanMoves(t *testing.T) {
	for seed := range uint64(300) {
		r, numbers := rand.New(rand.NewPCG(seed, 0)), make([]uint32, 200)
		var e Encoder
		var written, read Mean
		e.Reset(1000)
		for i := range numbers {
			numbers[i] = r.Uint32N(1<<16) >> (seed % 17 * min(r.Uint64N(9), 1))
			e.Rice(&written, numbers[i])
		}
		var d Decoder
		d.Reset(e.Finish())
		for i, want := range numbers {
			if got := d.Rice(&read); got != want || d.Failed() {
				t.Fatalf("seed %d: number %d is %d, want %d", seed, i, got, want)
			}
		}
	}
}

func TestCostIsATightUpperBound(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		intervals := write(randomSymbols(r))
		var e Encoder
		e.Reset(1000)
		e.Intervals(intervals)
		took := float64(8*e.pos) + windowBits - math.Log2(float64(e.span))
		if cost := float64(Cost(intervals)) / CostUnit; cost < took-1e-6 || cost > took+float64(len(intervals))/3+1e-6 {
			t.Fatalf("%d intervals took %.3f bits and cost %.3f", len(intervals), took, cost)
		}
	}
}

func TestGarbageRunsOutWithoutPanicking(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	for range 2000 {
		garbage := make([]byte, r.IntN(30))
		for i := range garbage {
			garbage[i] = [...]byte{0, 255, byte(r.Uint32())}[r.IntN(3)]
		}
		var d Decoder
		var p SymbolCoder
		d.Reset(garbage)
		p.Read(&d)
		for n := 0; !d.Failed(); n++ {
			if randomSymbol(r)(&p); n > 1000 {
				t.Fatalf("%x never ran out", garbage)
			}
		}
	}
}

func TestEveryTableGivesEverySymbolAChance(t *testing.T) {
	for n, table := range Tables[:Spike(widest)>>plainBits+1] {
		for s := range residualSymbols {
			if table[0] != 0 || table[s+1] <= table[s] || table[residualSymbols] != Certain {
				t.Fatalf("table %d is %v", n, table)
			}
		}
	}
}

func TestIntervalsGiveTheSameBytesOnAnyProcessor(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 0))
	for range 200 {
		intervals := write(randomSymbols(r))
		var usual, portable Encoder
		usual.Reset(4 * len(intervals))
		portable.Reset(4 * len(intervals))
		taken, want := encodeUntilCarry(&usual, intervals), encodePortable(&portable, intervals)
		if taken != want || !slices.Equal(usual.Finish(), portable.Finish()) {
			t.Fatalf("took %d intervals of %v, want %d and the same bytes", taken, intervals, want)
		}
	}
}
