package snapshot

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/afterimage/afterimage/internal/protocol/entropy"
)

func randomRecords(r *rand.Rand, count int) (records []record, intervals intervalStore) {
	intervals = make(intervalStore, 100, 100+spareIntervals)
	for i := range intervals {
		intervals[i] = entropy.Interval{Low: r.Uint32(), Size: r.Uint32()}
	}
	for range count {
		length := r.IntN(4) + r.IntN(40)/39*5
		records = append(records, record{entropy.Interval{Low: r.Uint32(), Size: r.Uint32()}, r.Uint32N(90), uint16(r.Uint32()), uint16(length)})
	}
	return records, intervals
}

func TestAppendingASetIsAppendingEachRecord(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		list, intervals := randomRecords(r, 64)
		records, set := (*[64]record)(list), r.Uint64()>>r.IntN(65)|-oneIf(r.IntN(8) == 0)
		var want []entropy.Interval
		for i := range members(0, set) {
			want = intervals.appendRecord(want, &records[i])
		}
		if got := intervals.appendRecords(nil, records, set); !slices.Equal(got, want) {
			t.Fatalf("set %x: got %v, want %v", set, got, want)
		}
		var scratch [256]entropy.Interval
		count, rest := copyShortPortably(&scratch, records, intervals, set)
		if _, wantRest := copyShort(new([256]entropy.Interval), records, intervals, set); rest != wantRest || !slices.Equal(scratch[:count], want[:count]) {
			t.Fatalf("set %x: the portable copy differs", set)
		}
	}
}

func TestCopyRecordsAgreesWithThePortableLoop(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	for range 2000 {
		stride, set := 1+r.IntN(4), r.Uint64()>>r.IntN(65)
		from, _ := randomRecords(r, 50*stride)
		var subjects [64]subject
		for i := range subjects {
			subjects[i] = subject(r.IntN(50))
		}
		var got, want [64]record
		cost, missed := copyRecords(&got, from, stride, &subjects, set)
		wantCost, wantMissed := copyRecordsPortably(&want, from, stride, &subjects, set)
		if got != want || cost != wantCost || missed != wantMissed {
			t.Fatalf("set %x: got %d and %x, want %d and %x", set, cost, missed, wantCost, wantMissed)
		}
	}
}
