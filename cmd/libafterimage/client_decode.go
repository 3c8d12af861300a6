package main

// #include "bridge.h"
import "C"

import (
	"runtime"
	"time"
)

// Decoding a crowd's packets takes longer than drawing it, and all falls in the frames that follow a server's tick. So
// a goroutine decodes what arrives between updates. It takes its turn like any other caller, one packet at a time. An
// update still reads whatever is left, so it shows the same either way.

const (
	// leastCrowd is the count of moving entities from which decoding costs more than polling.
	leastCrowd = 500
	// It polls while packets are due, and for a margin before and after.
	pollEvery, margin = time.Millisecond, 2 * time.Millisecond
	// A game that has not updated for so long has no frame to spare.
	longestFrame = 100 * time.Millisecond
)

type decoder struct {
	decoding    bool // while the goroutine runs
	decodeUntil time.Time
}

// keepDecoding follows an update.
func (c *client) keepDecoding() {
	if c.core.Interpolator().Active() < leastCrowd {
		return
	}
	c.decodeUntil = time.Now().Add(longestFrame)
	if !c.decoding {
		c.decoding = true
		go decodeBetweenUpdates(c.handle)
	}
}

func decodeBetweenUpdates(handle C.afterimage_client) {
	var goOn bool
	var wait time.Duration
	poll := func(c *client) {
		c.decoding = time.Now().Before(c.decodeUntil)
		if goOn = c.decoding; goOn {
			wait = c.decodeOne()
		}
	}
	for useClient(handle, poll) == C.AFTERIMAGE_OK && goOn {
		if wait > 0 {
			time.Sleep(wait)
		} else {
			runtime.Gosched() // to a call that waits
		}
	}
}

// decodeOne decodes a packet if it can, and returns how long to wait for the next.
func (c *client) decodeOne() time.Duration {
	if !c.stepping {
		c.applyLink()
		if c.core.DecodeAhead() {
			return 0
		}
	}
	from, until := c.core.Replica().Lull()
	if time.Since(from) < margin {
		return pollEvery
	}
	return max(time.Until(until)-margin, pollEvery)
}
