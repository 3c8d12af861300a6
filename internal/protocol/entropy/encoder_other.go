//go:build !amd64

package entropy

func encodeUntilCarry(e *Encoder, intervals []Interval) (taken int) {
	return encodePortable(e, intervals)
}
