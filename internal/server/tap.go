package server

import (
	"slices"
	"unsafe"
)

// A Moment is a point in a server's tick.
type Moment uint8

// The moments, in order.
const (
	TickBegan Moment = iota
	// Stepped follows the game's step, while Joined and Left still hold. The last step of Close has this one alone.
	Stepped
	// Captured comes in ticks that send state, before the world is swept.
	Captured
	TickEnded
)

// A Tap watches a server, on the tick's goroutine.
type Tap struct {
	At func(Moment)
	// Sent, if set, hears of each message that the game sends. only is its one recipient, or nil.
	Sent func(message int, value unsafe.Pointer, only *Peer)
}

// AddTap starts a Tap within the next tick, after its TickBegan. Any goroutine may call it, and detach.
func (s *Server) AddTap(tap *Tap) (detach func()) {
	s.Post(func() { s.taps = append(s.taps, tap) })
	return func() {
		s.Post(func() { s.taps = slices.DeleteFunc(s.taps, func(t *Tap) bool { return t == tap }) })
	}
}

// OnTick has f called early in every tick from the next on. Any goroutine may call it.
func (s *Server) OnTick(f func()) {
	s.Post(f)
	s.AddTap(&Tap{At: func(moment Moment) {
		if moment == TickBegan {
			f()
		}
	}})
}

func (s *Server) notify(moment Moment) {
	for _, tap := range s.taps {
		tap.At(moment)
	}
}
