package input

// SkipTo starts the count of presses at n, at both ends, for a simulation.
func SkipTo(r *Recorder, q *Queue, n uint8) { r.count, q.Run, q.received = n, n, n }
