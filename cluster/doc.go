// Package cluster runs one game on many servers, which find each other through NATS with JetStream. Players' traffic
// never passes through NATS, and a game that does not import this package links none of it.
//
// [Listen] is host.ListenRooms for a fleet. A client may join at any [Member], and is given a token for the one that
// holds its room. A new room opens on the least loaded. [ListenWorld] spreads one world's regions over the fleet.
//
// Every change to the fleet's records is a compare-and-set, so two servers never both win a room or a region. To read
// the source, follow a join from routing.go to claims.go, or a region from region_placer.go.
package cluster
