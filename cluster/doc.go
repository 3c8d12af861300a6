// Package cluster runs one game on many servers, which find each other through NATS with JetStream. Players' traffic
// never passes through NATS, and a game that does not import this package links none of it.
//
// [Listen] is host.ListenRooms for a fleet. A client may join at any [Member], and is given a token for the one that
// holds its room. A new room opens on the least loaded.
package cluster
