package quantize

import "math"

// Float32 returns v's bits as a lane that sorts as the floats do, so that near values have near lanes.
func Float32(v float32) int32 {
	bits := int32(math.Float32bits(v))
	return bits ^ (bits >> 31 & math.MaxInt32)
}

// Float32Value undoes Float32. NaN and infinity, which no honest peer sends, read as 0.
func Float32Value(lane int32) float64 {
	return finiteOrZero(float64(math.Float32frombits(uint32(lane ^ (lane >> 31 & math.MaxInt32)))))
}

// Float64 is Float32 for two lanes.
func Float64(v float64) (high, low int32) {
	bits := int64(math.Float64bits(v))
	return Split(bits ^ (bits >> 63 & math.MaxInt64))
}

// Float64Value undoes Float64. NaN and infinity read as 0.
func Float64Value(high, low int32) float64 {
	bits := Join(high, low)
	return finiteOrZero(math.Float64frombits(uint64(bits ^ (bits >> 63 & math.MaxInt64))))
}

// Split returns the halves of v.
func Split(v int64) (high, low int32) { return int32(v >> 32), int32(v) }

// Join undoes Split.
func Join(high, low int32) int64 { return int64(high)<<32 | int64(uint32(low)) }

func finiteOrZero(v float64) float64 {
	if Finite(v) {
		return v
	}
	return 0
}
