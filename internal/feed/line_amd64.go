package feed

import "github.com/afterimage/afterimage/internal/entropy"

// lineUp is lineUpPortably in a quarter of the instructions. It runs for every client, entity in view and frame.
// It checks no bounds, and needs at least one index.
//
//go:noescape
func lineUp(words []entropy.Word, before []label, records []sharedRecord, stride int, indexes []int32) (
	news, odd uint64,
)
