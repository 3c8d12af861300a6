//go:build !amd64

package entropy

func wordsUntilCarry(e *Encoder, words []Word) (taken int) { return portablyUntilCarry(e, words) }
