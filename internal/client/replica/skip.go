package replica

import "github.com/afterimage/afterimage/internal/protocol/link"

// SkipTo starts the numbers of packets and segments at seq, for a simulation.
func (r *Replica) SkipTo(seq int64) {
	r.PacketReader.SkipTo(seq)
	link.SkipStreams(r.streams, seq)
}
