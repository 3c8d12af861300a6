// Package uplink is everything that a client says: its Sender writes the packets, and the server's Reader takes them
// apart. A packet is an Ack and then sections, each starting with one of the bytes below.
package uplink

import "github.com/afterimage/afterimage/internal/protocol/wire"

const (
	sectionSession = iota // the secret with which to resume
	sectionInputs         // the latest inputs of one type
	sectionPress          // one input that has a press
	sectionState          // an entity that the client has authority over
	sectionNumber         // the packet's own sequence number; those below follow it
	sectionSegment
	sectionLoose
	sectionCount
)

// deltaCoded is the low bit of the number that counts a section's earlier inputs.
const deltaCoded = 1

// SessionBytes is the length of a session's secret.
const SessionBytes = 16

// A State is a client's version of an entity that was delegated to it.
type State struct {
	wire.NetID
	// OldestBaseline tells which grant of authority it was made under (see wire.Intro), and Seq orders those of one grant.
	OldestBaseline, Seq int64
	// Packed holds the lanes, and then each blob with its length.
	Packed []byte
}
