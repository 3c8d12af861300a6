package probe

import "reflect"

var (
	// Retag takes an afterimage.EntityType before its schema is used. It has the type's tags read from a twin, which
	// must differ from it in nothing else.
	Retag func(entityType any, twin reflect.Type)
	// SkipTicks has a new *afterimage.Server start after a tick.
	SkipTicks func(server any, tick int64)
	// SkipCounters starts each counter of a session at the low bits of n. It takes an *afterimage.Peer in the tick
	// in which it joins, and its *afterimage.Client, which must have sent nothing.
	SkipCounters func(peer, client any, n int64)
)
