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
		if r.IntN(4) > 0 {
			records[i].set(words, r.IntN(4) == 0)
		}
	}
	for slots := 1; slots <= 64; slots++ {
		var indexes []int32
		var want []entropy.Word
		var wantNews, wantOdd uint64
		var wantCost int
		for slot := range slots {
			indexes = append(indexes, r.Int32N(entities))
			record := &records[indexes[slot]*stride]
			want, wantCost = append(want, record.words[:record.label.words()]...), wantCost+record.label.cost()
			wantNews |= bit(record.label != 0) << slot
			wantOdd |= bit(record.label&isOdd != 0) << slot
		}
		for _, way := range [...]lineUpFunc{lineUp, lineUpPortably} {
			var l line
			l.reset(slots)
			news, odd := way(l.words, l.before, records, stride, indexes)
			got, cost := l.wordsOf(0, slots), l.between(0, slots).cost()
			if !slices.Equal(got, want) || cost != wantCost || news != wantNews || odd != wantOdd {
				t.Fatalf("got %v %d %b %b, want %v %d %b %b", got, cost, news, odd, want, wantCost, wantNews, wantOdd)
			}
		}
	}
}

type lineUpFunc func([]entropy.Word, []label, []sharedRecord, int, []int32) (news, odd uint64)
