// Package parallel spreads a loop over several goroutines, without allocating.
package parallel

import (
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// A Pool runs one loop at a time. Its goroutines last only as long as the loop, so it needs no closing.
type Pool struct {
	shares []share
	starts []func()
	done   sync.WaitGroup

	job   func(worker, from, to int)
	batch int
	// fault is the first panic of another goroutine, which would otherwise end the process.
	fault atomic.Pointer[string]
}

// A share is one worker's stretch of the loop. Neighbouring items tend to need the same data, so a worker keeps to
// its own stretch, and helps with another's only when it has finished.
type share struct {
	next atomic.Int64
	end  int
	_    [48]byte // keeps the counters on separate cache lines
}

// New returns a crew of the given size, the calling goroutine included.
func New(workers int) *Pool {
	c := &Pool{shares: make([]share, workers)}
	for worker := range workers {
		c.starts = append(c.starts, func() {
			defer c.finish()
			c.work(worker)
		})
	}
	return c
}

// Run calls job for all of [0, n), in batches, and returns when it is done. A loop of one batch stays on the caller.
// If job panics on any worker, Run panics, once all of them have stopped.
func (c *Pool) Run(n, batch int, job func(worker, from, to int)) {
	workers := min(len(c.shares), (n+batch-1)/batch)
	if workers <= 1 {
		job(0, 0, n)
		return
	}
	c.job, c.batch = job, batch
	for i := range c.shares {
		c.shares[i].next.Store(int64(n * i / workers))
		c.shares[i].end = min(n*(i+1)/workers, n)
	}
	c.done.Add(workers - 1)
	for _, start := range c.starts[1:workers] {
		go start()
	}
	defer c.wait()
	c.work(0)
}

func (c *Pool) finish() {
	if fault := recover(); fault != nil {
		c.fault.CompareAndSwap(nil, new(fmt.Sprintf("%v\n\non a worker, %s", fault, debug.Stack())))
	}
	c.done.Done()
}

func (c *Pool) wait() {
	c.done.Wait()
	if fault := c.fault.Swap(nil); fault != nil {
		panic(*fault)
	}
}

func (c *Pool) work(worker int) {
	for i := range c.shares {
		s := &c.shares[(worker+i)%len(c.shares)]
		for {
			to := int(s.next.Add(int64(c.batch)))
			if to-c.batch >= s.end {
				break
			}
			c.job(worker, to-c.batch, min(to, s.end))
		}
	}
}
