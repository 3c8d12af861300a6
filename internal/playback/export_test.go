package playback

// Ground keeps every actor from gliding.
func (st *Stage) Ground() { st.courseLen = 0 }

// Gliding counts the actors that glide.
func (st *Stage) Gliding() int { return st.gliding }
