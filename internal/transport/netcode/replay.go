package netcode

const windowSize = 256

// replayWindow remembers which of the newest sequence numbers have arrived. Older ones all count as seen.
// It only ever subtracts from the newest, so the top of the range cannot overflow.
type replayWindow struct {
	newest  uint64
	arrived [windowSize]bool
}

func (w *replayWindow) has(sequence uint64) bool {
	return sequence <= w.newest && (w.newest-sequence >= windowSize || w.arrived[sequence%windowSize])
}

func (w *replayWindow) add(sequence uint64) {
	if sequence > w.newest {
		for back := range min(sequence-w.newest, windowSize) {
			w.arrived[(sequence-back)%windowSize] = false
		}
		w.newest = sequence
	}
	w.arrived[sequence%windowSize] = true
}
