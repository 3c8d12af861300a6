package feed

// LongestWait returns the most frames for which an entity in view has now been due an update without getting one.
func (f *Feed) LongestWait() (frames int) {
	for i := range f.slots {
		if s := &f.slots[i]; s.copy != nil {
			frames = max(frames, int(s.waited))
		}
	}
	return frames
}
