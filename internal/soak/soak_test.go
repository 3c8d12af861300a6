package soak_test

import (
	"testing"

	"github.com/afterimage/afterimage/internal/soak"
)

func TestQuickSeedsKeepEveryGuarantee(t *testing.T) {
	t.Parallel()
	var tally soak.Tally
	for seed := range uint64(16) {
		if err := soak.Run(seed, &tally); err != nil {
			t.Error(err)
		}
	}
	if min(tally.Samples, tally.Spawns, tally.Messages, tally.Presses, tally.Resumes) == 0 {
		t.Errorf("the seeds left a feature unused: %+v", tally)
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	t.Parallel()
	var first, second soak.Tally
	if soak.Run(2, &first) != nil || soak.Run(2, &second) != nil || first != second {
		t.Errorf("got %+v, then %+v", first, second)
	}
}
