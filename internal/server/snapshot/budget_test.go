package snapshot

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMoveHighestFirstSplitsAsSortingWould(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for round := range 3000 {
		ranks := make([]rank, r.IntN(300))
		for i, shuffled := range r.Perm(len(ranks)) {
			organPipe := min(2*i, 2*(len(ranks)-i)-1)
			ranks[i] = rank([...]int{shuffled, i, len(ranks) - i, organPipe}[round%4])
		}
		want, count := slices.Clone(ranks), r.IntN(len(ranks)+1)
		sortHighestFirst(want)
		moveHighestFirst(ranks, count)
		sortHighestFirst(ranks[:count])
		if sortHighestFirst(ranks[count:]); !slices.Equal(ranks, want) {
			t.Fatalf("the highest %d: got %v", count, ranks)
		}
	}
}
