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
	// maxSmallParcel bounds every other parcel.
	maxSmallParcel = 1024
)

// A parcel is a reliable message: a kind, a head of that kind's fixed size, and for some a body.
const (
	kindSeat      = iota // to a client: seatHead
	kindSnapshot         // either way: snapshotHead, then the state
	kindAsk              // to a client, for a snapshot
	kindChecksums        // to the relay: those of the client's next ticks, from the one that it began with
	kindDesync           // to a client: desyncHead
)

type seatHead struct {
	Seat, Seats int8
	// Founder says that the match has not started, so no snapshot follows.
	Founder bool
}

type snapshotHead struct {
	Tick     int64
	Checksum uint32
	Deflated bool
}

type desyncHead struct {
	Tick          int64
	Differ, Agree seatSet
}

var errUnexpectedParcel = errors.New("a parcel is of a kind that was not expected")

func newParcel(kind byte, head any) []byte {
	parcel, _ := binary.Append([]byte{kind}, binary.LittleEndian, head) // fails only for a head of no fixed size
	return parcel
}

func openParcel[H any](parcel []byte) (head H, body []byte, err error) {
	n, err := binary.Decode(parcel[1:], binary.LittleEndian, &head)
	if err != nil {
		return head, nil, fmt.Errorf("a parcel of kind %d is cut short", parcel[0])
	}
	return head, parcel[1+n:], nil
}

// fold halves a checksum for the wire. Mixing first keeps a plain one, such as two packed counters, from cancelling.
func fold(checksum uint64) uint32 {
	return uint32((checksum ^ checksum>>32) * 0x9e3779b97f4a7c15 >> 32)
}
