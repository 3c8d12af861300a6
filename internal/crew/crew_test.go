package crew

import (
	"sync/atomic"
	"testing"
)

func TestRunCoversEachItemOnceAndKeepsAWorkerToOneJob(t *testing.T) {
	for workers := 1; workers <= 5; workers++ {
		c, busy := New(workers), make([]atomic.Bool, workers)
		for n := range 100 {
			visits := make([]atomic.Int32, n)
			c.Run(n, 1+n%7*4, func(worker, from, to int) {
				if busy[worker].Swap(true) {
					t.Errorf("worker %d has two jobs at once", worker)
				}
				for i := from; i < to; i++ {
					visits[i].Add(1)
				}
				busy[worker].Store(false)
			})
			for i := range visits {
				if got := visits[i].Load(); got != 1 {
					t.Fatalf("%d workers visited item %d of %d %d times", workers, i, n, got)
				}
			}
		}
	}
}
