package interpolate

// Ground keeps every actor from gliding.
func (ip *Interpolator) Ground() { ip.courseLen = 0 }

// Gliding counts the actors that glide.
func (ip *Interpolator) Gliding() int { return ip.gliding }
