package replica

import "github.com/afterimage/afterimage/internal/link"

// SkipTo starts the numbers of packets and segments at seq, for a simulation.
func (r *Replica) SkipTo(seq int64) {
	r.Intake.SkipTo(seq)
	link.SkipStreams(r.streams, seq)
}
