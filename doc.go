// Package afterimage replicates a game's world from an authoritative server to its players.
//
// # Declaring
//
// Server and client share a [Schema]. [Entities] adds a struct type to it; the struct's `net` tags say how precisely
// each field travels, and to whom.
//
// # Serving
//
// A [Server] holds a [Table] for each type. The game changes its values with plain assignments inside
// [Server.Tick], and the server finds what changed. Each client is a [Peer], which sees what is near it, unless zones
// or a [Rule] say otherwise.
//
// # Drawing
//
// A [Client] holds a [View] for each type. [Client.Update] moves them all to one render time, a little behind the
// server, at any frame rate.
//
// # Playing
//
// [Inputs] declares what a player sends each tick, through an [Outbox] to the server's [Inbox]. [Predict] runs the
// server's step function on the client, so that its own entities respond at once, as does whatever the step
// changes through a [Scope]. A [Rewind] is the world as a shooter saw it. [Table.Delegate] lets a client move an entity
// itself. [Peer.Spectate] and [Client.Playback] are for watching.
//
// # Messages
//
// [Messages] declares an event, and [Requests] a question with a reply. [Server.SetPaused] and [Server.NewRound] stop
// and replace the world.
//
// # Connecting
//
// This package opens no socket and reads no clock. The host and connect packages do that for a real game, and
// nettest does it for a test, in virtual time. With either, a client whose connection fails resumes by itself.
//
// # Goroutines
//
// Use a Server, and all that belongs to it, from one goroutine; others may call [Server.Post], [Server.Greet],
// [Server.Accept] and [Server.Resume]. Use a Client from one goroutine too. The library calls the game's functions
// only on those.
package afterimage
