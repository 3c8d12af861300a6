package plain20

import (
	"fmt"
	"slices"
	"sort"

	"github.com/afterimage/afterimage/geom"
)

const (
	// The scheme has no despawns, so an entity goes when three of the slowest updates fail to come.
	timeoutTicks = 12
	keptSamples  = 128 // a second at the highest tick rate
)

// Pose is what a record tells of an entity.
type Pose struct {
	Pos geom.Vec3
	Yaw float32
}

type sample struct {
	tick uint32
	Pose
}

// Client decodes datagrams and interpolates between them. The zero value is ready to use.
type Client struct {
	// OnSample, if set, sees each decoded record.
	OnSample func(id int, tick uint32, pose Pose)

	samples [][]sample // by id, in rising tick
	newest  uint32
}

// Receive decodes a datagram. It may be late or repeated.
func (c *Client) Receive(datagram []byte) error {
	if len(datagram) < headerSize || (len(datagram)-headerSize)%recordSize != 0 {
		return fmt.Errorf("a datagram of %d bytes is not a tick and whole %d-byte records", len(datagram), recordSize)
	}
	tick := le.Uint32(datagram)
	c.newest = max(c.newest, tick)
	for bytes := range slices.Chunk(datagram[headerSize:], recordSize) {
		r := (*record)(bytes)
		c.store(r.id(), sample{tick, r.pose()})
		if c.OnSample != nil {
			c.OnSample(r.id(), tick, r.pose())
		}
	}
	return nil
}

func (c *Client) store(id int, s sample) {
	for len(c.samples) <= id {
		c.samples = append(c.samples, nil)
	}
	kept := c.samples[id]
	at := firstAfter(kept, float64(s.tick))
	if at > 0 && kept[at-1].tick == s.tick {
		return
	}
	kept = slices.Insert(kept, at, s)
	if len(kept) > keptSamples {
		kept = slices.Delete(kept, 0, 1)
	}
	c.samples[id] = kept
}

// NewestTick returns the highest tick received.
func (c *Client) NewestTick() uint32 { return c.newest }

// At returns how an entity is drawn at a fractional tick, or false if it is not drawn.
// Past its newest sample an entity holds still until it times out.
func (c *Client) At(id int, tick float64) (Pose, bool) {
	if id >= len(c.samples) {
		return Pose{}, false
	}
	kept := c.samples[id]
	next := firstAfter(kept, tick)
	if next == 0 {
		return Pose{}, false
	}
	from := kept[next-1]
	age := tick - float64(from.tick)
	if next == len(kept) || kept[next].tick-from.tick > timeoutTicks {
		return from.Pose, age <= timeoutTicks
	}
	to := kept[next]
	part := float32(age) / float32(to.tick-from.tick)
	return Pose{Pos: from.Pos.Lerp(to.Pos, part), Yaw: from.Yaw + part*geom.AngleDiff(to.Yaw, from.Yaw)}, true
}

func firstAfter(samples []sample, tick float64) int {
	return sort.Search(len(samples), func(i int) bool { return float64(samples[i].tick) > tick })
}
