package feed

// LongestWait returns the most frames for which an entity in view has now been due an update without getting one.
func (f *Feed) LongestWait() (frames int) {
	for n := range f.groups {
		for slot := range members(n, f.groups[n].care) { // a slot that waits is in care
			if s := &f.slots[slot]; s.copy != nil {
				frames = max(frames, int(s.waited))
			}
		}
	}
	return frames
}
