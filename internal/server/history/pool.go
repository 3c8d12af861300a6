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
	shallow, deep shelf
}

// NewPool returns a pool whose tracks remember at least the given number of frames.
func NewPool(lanes, blobs, frames int) *Pool {
	return &Pool{width: sinceLanes + lanes, blobs: blobs, depth: 1 << bits.Len(uint(max(frames, 2*shallow-1)))}
}

func (p *Pool) get(versions int) []int32 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.shelfFor(versions).take(versions * p.width)
}

func (p *Pool) put(ring []int32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.shelfFor(len(ring) / p.width)
	s.free = append(s.free, ring)
}

func (p *Pool) shelfFor(versions int) *shelf {
	if versions == shallow {
		return &p.shallow
	}
	return &p.deep
}

// A shelf cuts rings from blocks that grow with the demand, so that allocation soon stops.
type shelf struct {
	free  [][]int32
	block []int32
	cut   int
}

func (s *shelf) take(lanes int) []int32 {
	if last := len(s.free) - 1; last >= 0 {
		ring := s.free[last]
		s.free = s.free[:last]
		return ring
	}
	if len(s.block) < lanes {
		s.block = make([]int32, lanes*(1+s.cut/8))
	}
	ring := s.block[:lanes:lanes]
	s.block = s.block[lanes:]
	s.cut++
	return ring
}
