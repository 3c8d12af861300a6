package feed

import (
	"testing"

	"github.com/afterimage/afterimage/internal/world"
)

// A peer that has just been kicked gets no Send, and so the feeds after it miss a stage.
func TestAFeedThatMissesAStageInheritsNoSlots(t *testing.T) {
	w := NewWorker(&Source{World: world.New(world.Config{})})
	for i := range w.upcoming.ring {
		w.upcoming.ring[i].busy[0], w.upcoming.ring[i].count = 300, 1
	}
	for step := range 3 * PrefetchStages {
		if w.Expect(New(0)); step%3 != 0 {
			w.Prepare()
		}
		if count := w.upcoming.at(0).count; count != 0 {
			t.Fatalf("a feed with no slots has %d busy ones", count)
		}
	}
}
