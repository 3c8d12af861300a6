// Package parallel spreads a loop over several goroutines, without allocating, since a tick must make no garbage.
// Each item is visited once, and a worker has one batch at a time, so scratch space can go by worker.
// Start reading at Pool.Run.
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
	// panicked is the first panic of another goroutine, which would otherwise end the process.
	panicked atomic.Pointer[string]
}

// A share is one worker's stretch of the loop. Neighbouring items tend to need the same data, so a worker keeps to
// its own stretch, and helps with another's only when it has finished.
type share struct {
	next atomic.Int64
	end  int
	_    [48]byte // keeps the counters on separate cache lines
}

// New returns a Pool of the given size, the calling goroutine included.
func New(workers int) *Pool {
	p := &Pool{shares: make([]share, workers)}
	for worker := range workers {
		p.starts = append(p.starts, func() {
			defer p.finish()
			p.work(worker)
		})
	}
	return p
}

// Run calls job for all of [0, n), in batches, and returns when it is done. A loop of one batch stays on the caller.
// If job panics on any worker, Run panics, once all of them have stopped.
func (p *Pool) Run(n, batch int, job func(worker, from, to int)) {
	workers := min(len(p.shares), (n+batch-1)/batch)
	if workers <= 1 {
		job(0, 0, n)
		return
	}
	p.job, p.batch = job, batch
	for i := range p.shares {
		p.shares[i].next.Store(int64(n * i / workers))
		p.shares[i].end = min(n*(i+1)/workers, n)
	}
	p.done.Add(workers - 1)
	for _, start := range p.starts[1:workers] {
		go start()
	}
	defer p.wait()
	p.work(0)
}

func (p *Pool) finish() {
	if panicked := recover(); panicked != nil {
		p.panicked.CompareAndSwap(nil, new(fmt.Sprintf("%v\n\non a worker, %s", panicked, debug.Stack())))
	}
	p.done.Done()
}

func (p *Pool) wait() {
	p.done.Wait()
	if panicked := p.panicked.Swap(nil); panicked != nil {
		panic(*panicked)
	}
}

func (p *Pool) work(worker int) {
	for i := range p.shares {
		s := &p.shares[(worker+i)%len(p.shares)]
		for {
			to := int(s.next.Add(int64(p.batch)))
			if to-p.batch >= s.end {
				break
			}
			p.job(worker, to-p.batch, min(to, s.end))
		}
	}
}
