package feed

import (
	"math/bits"

	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/prefetch"
)

// A cache holds the records that one worker has coded on demand in this frame, for other clients with the same basis.
type cache struct {
	entries []cacheEntry
	words   []entropy.Word
	frame   int64
	stamp   uint32
}

// A cacheKey is everything that a delta record depends on.
type cacheKey struct {
	history uint64
	age     uint32
	// subject is the entity's Index, its Viewer and whether the record is on course.
	subject uint32
}

type cacheEntry struct {
	cacheKey
	stamp, at   uint32
	count, cost uint16
}

const (
	// An entity has this many entries side by side, so that its few records share a cache line or two.
	cacheWays       = 4
	maxCacheEntries = 1 << 19
)

func (c *cache) begin(frame int64, entities int) {
	if frame == c.frame {
		return
	}
	c.frame, c.words = frame, c.words[:0]
	c.stamp++
	if want := min(cacheWays<<bits.Len(uint(max(entities, 1)-1)), maxCacheEntries); want > len(c.entries) || c.stamp == 0 {
		c.entries, c.stamp = make([]cacheEntry, want), 1
	}
}

func (c *cache) of(index int32) prefetch.Span {
	return prefetch.Elements(c.entries[uint32(index)*cacheWays&uint32(len(c.entries)-1):][:cacheWays])
}

// find returns the entry for a key, and whether it holds the key's record.
func (c *cache) find(index int32, key cacheKey) (*cacheEntry, bool) {
	way := (key.age + uint32(bits.OnesCount64(^key.history&0xff))*3 + key.subject) % cacheWays
	e := &c.entries[(uint32(index)*cacheWays+way)&uint32(len(c.entries)-1)]
	return e, e.stamp == c.stamp && e.cacheKey == key
}
