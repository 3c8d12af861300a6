package interpolate

// DisableBatch keeps every entity out of the batch.
func (ip *Interpolator) DisableBatch() { ip.trajectoryLen = 0 }

// BatchSize counts the batched entities.
func (ip *Interpolator) BatchSize() int { return ip.batchSize }
