//go:build !linux

package udp

var readBatches = readEach
