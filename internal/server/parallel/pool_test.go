package parallel

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
)

func TestRunCoversEachItemOnceAndKeepsAWorkerToOneJob(t *testing.T) {
	for workers := 1; workers <= 5; workers++ {
		p, busy := New(workers), make([]atomic.Bool, workers)
		for n := range 100 {
			visits := make([]atomic.Int32, n)
			p.Run(n, 1+n%7*4, func(worker, from, to int) {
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

func TestAPanicOnAnyWorkerReachesTheCallerAfterTheOthersStop(t *testing.T) {
	for faulty := range 2 {
		var finished atomic.Bool
		begun, failing := make(chan bool), make(chan bool)
		func() {
			defer func() {
				if panicked := fmt.Sprint(recover()); !strings.Contains(panicked, "broken") || !finished.Load() {
					t.Errorf("worker %d: got %q; the other has finished: %v", faulty, panicked, finished.Load())
				}
			}()
			New(2).Run(2, 1, func(worker, _, _ int) {
				if worker == faulty {
					<-begun
					close(failing)
					panic("broken")
				}
				close(begun)
				<-failing
				finished.Store(true)
			})
		}()
	}
}
