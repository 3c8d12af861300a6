package codec

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/wide"
)

func TestScoutReadsWhatDeltaWould(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	layouts := []*schema.Layout{layoutOf[walker](t), layoutOf[walker](t), layoutOf[gauge](t), layoutOf[flier](t)}
	var s Scout
	taken, all := 0, 0
	for range 600 {
		s.Reset()
		records, kinds := make([]record, 1+r.IntN(wide.Size)), make([]*schema.Layout, wide.Size)
		for m := range records {
			l, age := layouts[r.IntN(len(layouts))], 1+r.IntN(80)>>r.IntN(8)
			rows := underWay(l, r, MaxBasis+age)
			b := Basis{Offered: MaxBasis, Usable: MaxBasis, Tick: 3 * int64(age), Previous: 3 * int64(age-1)}
			for i := range MaxBasis {
				b.Rows[i], b.Ticks[i] = rows[MaxBasis-1-i], -3*int64(i)
			}
			records[s.Add(l, slices.Concat(rows[:MaxBasis]...), int64(age))] = record{row: rows[len(rows)-1], basis: b}
			kinds[m] = l
		}
		s.Survey()
		for m, sent := range records {
			var e entropy.Encoder
			e.Reset(1000)
			e.Words(sent.words(kinds[m]))
			e.Bits(0xabc, 12)
			packet := e.Finish()
			if r.IntN(3) == 0 {
				packet[r.IntN(len(packet))] ^= 1 << r.IntN(8)
			}
			var short, long entropy.Decoder
			short.Reset(packet)
			long.Reset(packet)
			got, want := make([]int32, len(sent.row)), make([]int32, len(sent.row))
			if all++; s.Read(m, &short, got) {
				var c Coder
				c.Read(&long)
				c.Delta(kinds[m], want, nil, &sent.basis)
				c.End()
				if taken++; !slices.Equal(got, want) {
					t.Fatalf("against %v: got %v, want %v", sent.basis, got, want)
				}
			}
			if short.Bits(12) != long.Bits(12) || short.Failed() != long.Failed() {
				t.Fatalf("against %v, the decoder was left in another place", sent.basis)
			}
		}
	}
	if taken < all/10 {
		t.Errorf("the scout read only %d records of %d", taken, all)
	}
}
