package history

import (
	"math/bits"
	"sync"
)

// Every track starts with a shallow ring, and moves to a deep one only if it changes often. Scenery stays cheap.
const shallow = 2

// A Pool supplies the memory for tracks of one layout. Tracks on several goroutines may share it.
type Pool struct {
	width, blobs, depth int

	mu            sync.Mutex
	shallow, deep allocator
}

// NewPool returns a pool whose tracks remember at least the given number of frames.
func NewPool(lanes, blobs, frames int) *Pool {
	return &Pool{width: sinceLanes + lanes, blobs: blobs, depth: 1 << bits.Len(uint(max(frames, 2*shallow-1)))}
}

func (p *Pool) get(versions int) []int32 {
	p.mu.Lock()
	defer p.mu.Unlock()
	a, lanes := p.allocatorFor(versions), versions*p.width
	if last := len(a.free) - 1; last >= 0 {
		ring := a.free[last]
		a.free = a.free[:last]
		return ring
	}
	if len(a.block) < lanes {
		a.block = make([]int32, lanes*(1+a.cut/8))
	}
	ring := a.block[:lanes:lanes]
	a.block, a.cut = a.block[lanes:], a.cut+1
	return ring
}

func (p *Pool) put(ring []int32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	a := p.allocatorFor(len(ring) / p.width)
	a.free = append(a.free, ring)
}

func (p *Pool) allocatorFor(versions int) *allocator {
	if versions == shallow {
		return &p.shallow
	}
	return &p.deep
}

// An allocator cuts rings from blocks that grow with the demand, so that allocation soon stops.
type allocator struct {
	free  [][]int32
	block []int32
	cut   int
}
