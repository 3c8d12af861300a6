//go:build !amd64

package entropy

func wordsUntilCarry(e *Encoder, words []Interval) (taken int) { return portablyUntilCarry(e, words) }
