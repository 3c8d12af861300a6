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
	pollEvery  = 2 * time.Millisecond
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
	var goOn, gotPacket bool
	poll := func(c *client) {
		c.decoding = time.Now().Before(c.decodeUntil)
		goOn = c.decoding
		gotPacket = goOn && !c.stepping && c.core.DecodeAhead()
	}
	for useClient(handle, poll) == C.AFTERIMAGE_OK && goOn {
		if gotPacket {
			runtime.Gosched() // to a call that waits
		} else {
			time.Sleep(pollEvery)
		}
	}
}
