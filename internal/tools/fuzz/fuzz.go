// Package fuzz damages a connection's packets by a script. Random bytes seldom get past a packet's header, so it edits
// valid packets, and reaches deep into a session. Any bytes are a script.
//
// Start at Conn.Send. The package's tests are the fuzz targets of the core.
package fuzz

import (
	"slices"

	"github.com/afterimage/afterimage"
)

// A Script is a list of edits. Each is: how many packets to let by first, what to do, an offset, a length, and that
// many bytes.
type Script []byte

// What an edit does to a packet.
const (
	flip = iota
	overwrite
	insert
	cut
	replace
	follow // the packet goes as it is, and then an edited copy
	drop
	operations
)

const (
	editHead     = 4
	maxEditBytes = 64
	maxWait      = 16
)

// A Conn edits what it sends.
type Conn struct {
	afterimage.Conn
	Script Script
	passed int
}

// Send implements afterimage.Conn.
func (c *Conn) Send(payload []byte) {
	s := c.Script
	c.passed++
	if len(s) < editHead || c.passed <= int(s[0]%maxWait) {
		c.Conn.Send(payload)
		return
	}
	data := s[editHead:min(editHead+int(s[3]%maxEditBytes), len(s))]
	c.Script, c.passed = s[editHead+len(data):], 0
	operation := s[1] % operations
	if operation == follow {
		c.Conn.Send(payload)
	}
	// The operation's spare values extend the offset, so that it reaches the end of a datagram.
	at := (int(s[1]/operations)<<8 | int(s[2])) % (len(payload) + 1)
	if edited := edit(slices.Clone(payload), operation, at, data); len(edited) > 0 {
		c.Conn.Send(edited)
	}
}

func edit(packet []byte, operation byte, at int, data []byte) []byte {
	switch operation {
	case flip:
		for i := range min(len(data), len(packet)-at) {
			packet[at+i] ^= data[i]
		}
	case overwrite, follow:
		copy(packet[at:], data)
	case insert:
		return slices.Insert(packet, at, data...)
	case cut:
		return append(packet[:at], data...)
	case replace:
		return data
	case drop:
		return nil
	}
	return packet
}
