//go:build cgo

package main

import "testing"

// The rest is tested from C, in clients/c/test. No argument there can cause a fault in the library.
func TestAFaultStaysInTheLibraryAndStopsOnlyItsHandle(t *testing.T) {
	const ok, invalid, internal = 0, 1, 8
	faulty, other := register(new(server)), register(new(server))
	nothing := func(*server) {}
	for i, call := range []struct{ got, want status }{
		{useServer(faulty, func(*server) { panic("afterimage: a bad argument") }), invalid},
		{useServer(faulty, nothing), ok},
		{useServer(faulty, func(s *server) { s.players[2] = nil }), internal},
		{useServer(faulty, nothing), internal},
		{useServer(other, nothing), ok},
	} {
		if call.got != call.want {
			t.Errorf("call %d has status %d, want %d", i, call.got, call.want)
		}
	}
}
