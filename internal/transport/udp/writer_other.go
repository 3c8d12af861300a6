//go:build !unix

package udp

var newWriter = portableWriter
