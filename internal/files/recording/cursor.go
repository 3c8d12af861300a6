package recording

import (
	"maps"
	"slices"
	"sort"

	"github.com/afterimage/afterimage/internal/files/varint"
)

// A Frame is what changed in one tick.
type Frame struct {
	Gone     []uint64
	Changed  []*Entity
	Messages []Message
}

// A Cursor steps through a file's frames. After an error it is of no more use.
type Cursor struct {
	// Frame is the last that was read, at Tick.
	Frame
	Tick int64

	file      *File
	world     map[uint64]*Entity
	integers  int // in the world
	nextBlock int
	blockEnd  int64
	in        varint.Reader
}

// At returns a Cursor at the last frame that is no later than a tick, or at the first.
func (f *File) At(tick int64) (*Cursor, error) {
	c := &Cursor{file: f, world: map[uint64]*Entity{}}
	tick = max(tick, f.First)
	if i := sort.Search(len(f.snapshots), func(i int) bool { return f.snapshots[i].Last > tick }); i > 0 {
		c.nextBlock = f.snapshots[i-1].next
		if err := c.enter(f.snapshots[i-1].block); err != nil {
			return nil, err
		}
	}
	for next, ok := c.Peek(); ok && next <= tick; next, ok = c.Peek() {
		if err := c.Next(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// All lists the entities that are alive, by ID.
func (c *Cursor) All() (all []*Entity) {
	for _, id := range slices.Sorted(maps.Keys(c.world)) {
		all = append(all, c.world[id])
	}
	return all
}

// Peek returns the tick of the next frame, if there is one.
func (c *Cursor) Peek() (tick int64, ok bool) {
	if len(c.in.Rest) > 0 {
		ahead := c.in
		return c.Tick + ahead.UpTo(c.blockEnd-c.Tick), true
	}
	if c.nextBlock == len(c.file.frames) {
		return 0, false
	}
	return c.file.frames[c.nextBlock].First, true
}

// Next reads the frame that Peek has found.
func (c *Cursor) Next() error {
	if len(c.in.Rest) > 0 {
		return c.readFrame(false)
	}
	c.nextBlock++
	return c.enter(c.file.frames[c.nextBlock-1])
}

func (c *Cursor) enter(b block) (err error) {
	if c.in.Rest, err = c.file.load(b); err != nil {
		return err
	}
	c.Tick, c.blockEnd = b.First, b.Last
	return c.readFrame(true)
}

func (c *Cursor) readFrame(firstOfBlock bool) error {
	in, later := &c.in, c.in.UpTo(c.blockEnd-c.Tick)
	c.Tick, c.Frame = c.Tick+later, Frame{c.Gone[:0], c.Changed[:0], c.Messages[:0]}
	for n := in.Count(); n > 0 && in.Err == nil; n-- {
		c.remove(in.Uint())
	}
	for n, id := in.Count(), uint64(0); n > 0 && in.Err == nil; n-- {
		id += uint64(in.Int())
		c.readEntity(id)
	}
	for n := in.Count(); n > 0 && in.Err == nil; n-- {
		c.Messages = append(c.Messages, Message{c.readIndex(len(c.file.Messages)), in.Text(), c.readIntegers(nil)})
	}
	fitsBlock := firstOfBlock == (later == 0) && (len(in.Rest) == 0) == (c.Tick == c.blockEnd)
	if in.Err != nil || !fitsBlock {
		return damaged("the frame of tick %d is malformed", c.Tick)
	}
	return nil
}

func (c *Cursor) remove(id uint64) {
	e := c.world[id]
	if !c.in.Require(e != nil) {
		return
	}
	delete(c.world, id)
	c.Gone, c.integers = append(c.Gone, id), c.integers-e.size()
}

func (e *Entity) size() int { return len(e.Integers) + len(e.Owner) + len(e.Team) }

func (c *Cursor) readEntity(id uint64) {
	in, e := &c.in, c.world[id]
	flags := c.readIndex(flagsEnd)
	if !in.Require(id != 0 && (e == nil) == (flags&flagNew != 0)) {
		return
	}
	if e == nil {
		e = &Entity{ID: id, Type: c.readIndex(len(c.file.Entities))}
		c.world[id] = e
	}
	c.integers -= e.size()
	if flags&flagAccess != 0 {
		e.Owner, e.Team = in.Text(), in.Text()
	}
	e.Jumped, e.Integers = flags&flagJumped != 0, c.readIntegers(e.Integers)
	c.Changed, c.integers = append(c.Changed, e), c.integers+e.size()
	in.Require(c.integers <= maxBody && len(c.world) <= maxEntities)
}

func (c *Cursor) readIndex(length int) int { return int(c.in.UpTo(int64(length) - 1)) }

// readIntegers reads a value as its differences from the one before, whose memory it may reuse.
func (c *Cursor) readIntegers(before []int64) []int64 {
	after := before
	if n := c.in.Count(); n != len(before) {
		after = make([]int64, n)
		copy(after, before)
	}
	for i := range after {
		after[i] += c.in.Int()
	}
	return after
}
