// Package uplink is the format of a client's packets: an Ack, then sections of inputs, delegated state and messages.
//
// Inputs and state are repeated and never resent, so only the packets that carry messages are numbered. No packet can
// make a Reader keep more than its Limits allow. Start reading at Sender, and then at the server's Reader.
//
// The repeats of an input are coded against each other within a packet, so they need no baseline that might be lost.
// The coder finds the bits that vary without the schema, so one path serves numbers, strings, references and the view
// time.
package uplink

// Each section starts with one of these bytes.
const (
	sectionSession  = iota // the secret with which to resume
	sectionInputs          // the latest inputs of one type
	sectionPress           // one input that has a press
	sectionState           // an entity that the client has authority over
	sectionSequence        // the packet's own sequence number; those below follow it
	sectionSegment
	sectionUnreliable
	sectionCount
)

// deltaCoded is the low bit of the number that counts a section's earlier inputs.
const deltaCoded = 1

// SessionBytes is the length of a session's secret.
const SessionBytes = 16
