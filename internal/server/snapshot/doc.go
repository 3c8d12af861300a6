// Package snapshot builds each client's packets from the world's history. Every client has acknowledged other frames,
// so each needs other records, and a server has hundreds of thousands to send in a frame.
//
// A packet depends only on what its client may see and has acknowledged. What a Worker remembers saves time, and never
// alters a byte. Start reading at Sender.Send, which takes four steps for each client:
//
//  1. Select what is due, on sets of 64 slots (select.go). If that is over the budget, keep the most urgent (budget.go).
//  2. Look each record up by its entity and basis, since a neighbour has probably needed the same (cache.go).
//  3. Encode those that are new, in batches (encode.go).
//  4. Write the packets (write.go).
//
// An overloaded server leaves far slots out of some frames, and skips others (shed.go).
//
// # Why so
//
// What is in flight counts as delivered. An entity is due again when its last record is found lost, and not until that
// is acknowledged, which would send each sparse update about three times. Stops and sharp turns are repeated only
// within a budget (repeat.go), since in a crowd repeating them all cost up to 70% more bytes and 15% more CPU.
// Predicted entities are sent until acknowledged, so that any frame that arrives whole has the true state of the whole
// set.
//
// Between two losses a basis is unbroken, and differs from another only in age. So records for the common ages are made
// ahead, while an entity's history is in the cache (shared.go). Tiers stagger their turns, which spoils that; shedding
// sends far entities in the same frames to all, which keeps it. Clients are sorted by place, so that neighbours share a
// worker.
//
// One basis for all clients would take about half the bytes on a crowd, but a lost packet would then hold up its
// entities. In a simulation of that on a bad link, the error's p99 was 8 times ours with resends alone, and 3.6 times
// with parity as large as the stream. Withholding acknowledgements until a basis has no gaps costs 12% more bytes
// there, and saves no time.
//
// Records too large for a packet share one reliable stream, since messages need that machinery anyway. Its segments
// ride in the range-coded packets, under one budget, so this package does not use link.ReliableSender.
package snapshot
