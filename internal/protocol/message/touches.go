package message

import "sync"

// Touches lists the entities that a tick has touched, in order. The tick's later replies share it, and each waits for
// those that came before it.
type Touches struct {
	// IDs only grows, and not during a frame.
	IDs []uint64

	mu     sync.Mutex
	places map[uint64]int
	placed int
}

// Places returns where each ID is in IDs. A frame's workers may call it at the same time.
func (t *Touches) Places() map[uint64]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.places == nil {
		t.places = make(map[uint64]int, len(t.IDs))
	}
	for ; t.placed < len(t.IDs); t.placed++ {
		t.places[t.IDs[t.placed]] = t.placed
	}
	return t.places
}
