package bots

import (
	"fmt"
	"math"
	"sync"
	"time"
)

// stats gathers every bot's figures, in a fixed amount of memory.
type stats struct {
	mu sync.Mutex
	counts
	played time.Duration

	join, load, roundTrip, delay, loss, download, stall histogram
	refusals, drops                                     Reasons
}

func (s *stats) add(change func(*stats)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s)
}

type counts struct{ received, sent, updates, messages int64 }

func (c *counts) add(more counts) {
	c.received += more.received
	c.sent += more.sent
	c.updates += more.updates
	c.messages += more.messages
}

// Reasons counts failures by their text.
type Reasons map[string]int

const maxReasons = 8

func (r *Reasons) add(err error) {
	if *r == nil {
		*r = Reasons{}
	}
	reason := fmt.Sprintf("%.200s", err)
	if _, known := (*r)[reason]; !known && len(*r) >= maxReasons {
		reason = "other reasons"
	}
	(*r)[reason]++
}

// Total counts the failures.
func (r Reasons) Total() (total int) {
	for _, n := range r {
		total += n
	}
	return total
}

// Each bucket of a histogram reaches growth times as far as the one before. The first holds all below smallest.
const smallest, growth = 0.01, 1.02

type histogram struct {
	buckets [1400]struct {
		count   int
		largest float64
	}
	count int
}

func (h *histogram) add(v float64) {
	i := 0
	if v > smallest {
		i = int(min(1+math.Log(v/smallest)/math.Log(growth), float64(len(h.buckets)-1)))
	}
	b := &h.buckets[i]
	b.count, b.largest, h.count = b.count+1, max(b.largest, v), h.count+1
}

func (h *histogram) quantile(share float64) float64 {
	left := int(math.Ceil(share * float64(h.count)))
	for _, b := range &h.buckets {
		left -= b.count
		if left <= 0 {
			return b.largest
		}
	}
	return 0
}

func (h *histogram) spread() Spread {
	return Spread{h.count, h.quantile(0.5), h.quantile(0.99), h.quantile(1)}
}
