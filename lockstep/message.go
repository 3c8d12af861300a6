package lockstep

import (
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	// maxSnapshotBytes bounds a snapshot as it travels, and maxStateBytes once it is inflated.
	maxSnapshotBytes = 4 << 20
	maxStateBytes    = 64 << 20
	// maxMessageBytes bounds every other message.
	maxMessageBytes = 1024
)

// A reliable message is a kind, a header of that kind's fixed size, and for some a body.
const (
	kindSeat             = iota // to a client: seatHeader
	kindSnapshot                // either way: snapshotHeader, then the state
	kindSnapshotRequest         // to a client
	kindChecksums               // to the relay: those of the client's next ticks, from the one that it began with
	kindDesync                  // to a client: desyncHeader
	kindSnapshotRejected        // to the relay: it did not load, or not to its checksum
	kindNoOtherSnapshot         // to a client that has rejected that of every player
)

type seatHeader struct {
	Seat, Seats int8
	// FromStart says that the match has not started, so no snapshot follows.
	FromStart bool
}

type snapshotHeader struct {
	Tick     int64
	Checksum uint32
	Deflated bool
}

type desyncHeader struct {
	Tick          int64
	Differ, Agree seatSet
}

var errUnexpectedMessage = errors.New("a message is of a kind that was not expected")

func encodeMessage(kind byte, header any) []byte {
	message, _ := binary.Append([]byte{kind}, binary.LittleEndian, header) // fails only for a header of no fixed size
	return message
}

func decodeMessage[H any](message []byte) (header H, body []byte, err error) {
	n, err := binary.Decode(message[1:], binary.LittleEndian, &header)
	if err != nil {
		return header, nil, fmt.Errorf("a message of kind %d is cut short", message[0])
	}
	return header, message[1+n:], nil
}

// fold halves a checksum for the wire. Mixing first keeps a plain one, such as two packed counters, from cancelling.
func fold(checksum uint64) uint32 {
	return uint32((checksum ^ checksum>>32) * 0x9e3779b97f4a7c15 >> 32)
}
