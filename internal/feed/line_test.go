package feed

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/afterimage/afterimage/internal/entropy"
)

func TestLineUpPutsRecordsEndToEnd(t *testing.T) {
	const entities, stride = 50, 3
	r := rand.New(rand.NewPCG(1, 0))
	records := make([]sharedRecord, entities*stride)
	for i := range records {
		words := make([]entropy.Word, r.IntN(5))
		for n := range words {
			words[n] = entropy.Word{Low: r.Uint32(), Size: 1 + r.Uint32N(1<<31)}
		}
		records[i].set(words, r.IntN(4) == 0)
	}
	for slots := 1; slots <= 64; slots++ {
		var indexes []int32
		var want []entropy.Word
		var wantOdd uint64
		var wantCost int
		for slot := range slots {
			indexes = append(indexes, r.Int32N(entities))
			record := &records[indexes[slot]*stride]
			want, wantCost = append(want, record.words[:record.label.words()]...), wantCost+record.label.cost()
			wantOdd |= bit(record.label&isOdd != 0) << slot
		}
		for _, way := range []func([]entropy.Word, []label, []sharedRecord, int, []int32) uint64{lineUp, lineUpPortably} {
			var l line
			l.reset(slots)
			odd := way(l.words, l.before, records, stride, indexes)
			if got := l.wordsOf(0, slots); !slices.Equal(got, want) || odd != wantOdd || l.between(0, slots).cost() != wantCost {
				t.Fatalf("%d slots: got %v and %b, want %v and %b", slots, got, odd, want, wantOdd)
			}
		}
	}
}
