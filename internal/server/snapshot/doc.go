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
package snapshot
