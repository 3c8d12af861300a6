//go:build !amd64

package feed

var lineUp = lineUpPortably
