// Package link turns datagrams that may be lost, repeated or reordered into a measured and paced connection, with
// reliable streams. It knows nothing of entities, and reads no clock.
//
// All Acks that name one packet say the same, so both ends agree on what was delivered. Start reading at Sender and
// Receiver. ReliableSender puts them together with a Budget and Streams.
//
// The rate controller follows Google Congestion Control (draft-ietf-rmcat-gcc-02): a detector compares the gaps between
// arrivals with those between departures, over-use decreases the rate to 0.85 of what arrives, the rate is held while
// the queue drains, and then it increases by a factor. Loss has a detector of its own. It departs from the draft thus:
//   - It runs at the sender, on round trips. A threshold on the delay beyond the least, which grows with jitter and
//     with the sender's own overruns, takes the place of the Kalman filter and its adaptive threshold.
//   - Over-use alone cuts nothing, since a longer route looks the same. A short trial must show that sending less helps.
//   - Loss counts only above the path's usual, and after a trial too. The draft cuts at 10%, which many players have.
//   - The increase starts at the draft's 8% a second, and quickens. There is no additive phase.
//   - The rate is not held to 1.5 times what arrives, since a game's traffic comes in bursts.
package link

import (
	"encoding/binary"
	"time"
)

const (
	// Window is how far a sender may run ahead of the newest acknowledgement.
	Window = 512
	// LateLimit is how many later packets may overtake one before it counts as lost for good.
	LateLimit = 64

	maxMissingBytes = (Window + LateLimit) / 8
	ackFixedBytes   = 4
	// heldTooLong stands for a hold that says nothing about the path.
	heldTooLong = 255 * time.Millisecond
)

// An Ack describes the receiver as it was when its newest packet arrived. Every Ack with that newest packet says the
// same, so naming one packet, the basis, tells the receiver exactly what the sender knows.
type Ack struct {
	Newest  uint16 // low bits of the sequence number
	Held    time.Duration
	length  int
	missing [maxMissingBytes]byte // bit i: packet Newest-1-i had not arrived
}

// Has reports whether the packet so many behind the newest had arrived.
func (a *Ack) Has(behind int64) bool {
	i := behind - 1
	return i < 0 || i/8 >= int64(a.length) || a.missing[i/8]>>(i%8)&1 == 0
}

// Append appends the Ack's wire form.
func (a *Ack) Append(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint16(dst, a.Newest)
	dst = append(dst, byte(min(max(a.Held, 0), heldTooLong)/time.Millisecond), byte(a.length))
	return append(dst, a.missing[:a.length]...)
}

// Parse reads an Ack from the front of data and returns the rest.
func (a *Ack) Parse(data []byte) (rest []byte, ok bool) {
	if len(data) < ackFixedBytes || int(data[3]) > min(maxMissingBytes, len(data)-ackFixedBytes) {
		return nil, false
	}
	a.Newest, a.Held = binary.LittleEndian.Uint16(data), time.Duration(data[2])*time.Millisecond
	a.length = copy(a.missing[:data[3]], data[ackFixedBytes:])
	return data[ackFixedBytes+a.length:], true
}
