// Package fragment carries a payload that is too large for a WebTransport datagram in two. QUIC within IPv6's minimum
// MTU has no room for transport.MaxPayload, and a browser may allow less still, and change its mind at any time.
//
// A payload that fits travels as it is. Each half of any other follows the marker and a little-endian uint32, which is
// 2n for the first half of the nth such payload and 2n + 1 for the second. If a half is lost, so is the payload.
//
// The core could instead be told of the limit, but every wrapper of a connection would then have to pass it on.
package fragment

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/afterimage/afterimage/transport"
)

const (
	// marker begins no packet of the protocol. Any other payload that begins with it is split, to be told from a half.
	marker      = "\xff\xff\xff\xff"
	headerBytes = len(marker) + 4
	// MaxBytes bounds a fragment, so it is the least that a connection's datagrams must hold.
	MaxBytes = headerBytes + transport.MaxPayload/2
	// window is how many payloads may wait for their other half.
	window = 16
)

func isMarked(data []byte) bool { return bytes.HasPrefix(data, []byte(marker)) }

// Needed reports whether a payload must be split, where a datagram holds limit bytes.
func Needed(payload []byte, limit int) bool { return len(payload) > limit || isMarked(payload) }

// A Splitter numbers the fragments of one connection.
type Splitter struct{ next uint32 }

// Split returns a payload's two datagrams.
func (s *Splitter) Split(payload []byte) (datagrams [2][]byte) {
	middle := len(payload) / 2
	for i, half := range [...][]byte{payload[:middle], payload[middle:]} {
		datagrams[i] = append(binary.LittleEndian.AppendUint32([]byte(marker), s.next), half...)
		s.next++
	}
	return datagrams
}

// A Joiner makes payloads of the datagrams of one connection.
type Joiner struct {
	waiting [window]struct {
		number uint32
		half   []byte
	}
}

// Join returns the payload that a datagram holds or completes, or nil.
func (j *Joiner) Join(datagram []byte) []byte {
	if !isMarked(datagram) {
		return datagram
	}
	if len(datagram) <= headerBytes || len(datagram) > MaxBytes {
		return nil
	}
	number, half := binary.LittleEndian.Uint32(datagram[len(marker):]), datagram[headerBytes:]
	other := &j.waiting[number/2%window]
	switch {
	case other.half == nil || other.number != number^1:
		other.number, other.half = number, append(other.half[:0], half...)
		return nil
	case number%2 == 0:
		return slices.Concat(half, other.half)
	default:
		return slices.Concat(other.half, half)
	}
}
