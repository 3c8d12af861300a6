// Package lockstep keeps a deterministic game the same on every machine by sending only inputs.
//
// A [Relay] keeps the time and decides each tick's inputs. It runs no game. Each [Client] runs the whole [Game]:
// either strictly, on decided inputs alone, or ahead of them, rolling back when it has guessed wrong. Players and
// spectators may join at any time, from a snapshot, and checksums report a [Desync] at its tick.
//
// Both ends share a [Schema]. The package opens no socket and goes by the time that it is given: run a Relay with
// the host package, reach it with connect.Dialer.Open, and test with nettest.NewMatch.
package lockstep
