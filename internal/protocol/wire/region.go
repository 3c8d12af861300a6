package wire

import (
	"encoding/json"

	"github.com/afterimage/afterimage/internal/protocol/entropy"
)

// A session with a server that holds one region of a larger world gains an identity for each entity, which is the same
// on every server, and one more stream after the channels. On that the server sends each RegionStatus, and the client
// the Crossing that it is ready for, as a varint.

// MaxRegionStatusBytes bounds a message of that stream.
const MaxRegionStatusBytes = 8 << 10

// A RegionStatus tells a client where it is in the world, and where it may soon be. Each replaces the last.
type RegionStatus struct {
	// Ticket stands in a hello's Resume, and gets the client a connection to any region.
	Ticket []byte `json:"ticket"`
	// Room is this region. Servers are URLs at which any region can be joined, this server's first.
	Room    string   `json:"room"`
	Servers []string `json:"servers"`
	// Toward is the room to hold a connection to, if any.
	Toward string `json:"toward,omitempty"`
	// Crossing, if set, asks the client to get ready to move there.
	Crossing int64 `json:"crossing,omitempty"`
	// Stalled says that the region has lost its lease, and may be running elsewhere.
	Stalled bool `json:"stalled,omitempty"`
	// Seamless says that this session follows on from the last, which the player left as agreed.
	Seamless bool `json:"seamless,omitempty"`
	// Left says that the player has moved there, and that the client has all of this region's messages.
	Left bool `json:"left,omitempty"`
}

// Marshal returns its wire form.
func (s *RegionStatus) Marshal() []byte {
	message, _ := json.Marshal(s) // it has no field that could fail
	return message
}

// ParseRegionStatus undoes Marshal.
func ParseRegionStatus(message []byte) (s RegionStatus, err error) {
	if json.Unmarshal(message, &s) != nil || s.Crossing < 0 || s.Crossing > maxFrame {
		return RegionStatus{}, ErrDamaged
	}
	return s, nil
}

// IdentityBits is the size of an identity: enough that no two entities in one view share theirs.
const IdentityBits = 48

// CodeIdentity follows the RecordHeader.
func CodeIdentity(c *entropy.SymbolCoder, identity uint64) uint64 {
	const half = IdentityBits / 2
	return uint64(c.Bits(uint32(identity>>half), half))<<half | uint64(c.Bits(uint32(identity%(1<<half)), half))
}
