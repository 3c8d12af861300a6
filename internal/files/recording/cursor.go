package recording

import (
	"encoding/binary"
	"maps"
	"slices"
	"sort"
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
	in        scanner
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
	if len(c.in.rest) > 0 {
		ahead := c.in
		return c.Tick + ahead.number(c.blockEnd-c.Tick), true
	}
	if c.nextBlock == len(c.file.frames) {
		return 0, false
	}
	return c.file.frames[c.nextBlock].First, true
}

// Next reads the frame that Peek has told of.
func (c *Cursor) Next() error {
	if len(c.in.rest) > 0 {
		return c.readFrame(false)
	}
	c.nextBlock++
	return c.enter(c.file.frames[c.nextBlock-1])
}

func (c *Cursor) enter(b block) (err error) {
	if c.in.rest, err = c.file.load(b); err != nil {
		return err
	}
	c.Tick, c.blockEnd = b.First, b.Last
	return c.readFrame(true)
}

func (c *Cursor) readFrame(firstOfBlock bool) error {
	in, later := &c.in, c.in.number(c.blockEnd-c.Tick)
	c.Tick, c.Frame = c.Tick+later, Frame{c.Gone[:0], c.Changed[:0], c.Messages[:0]}
	for n := in.count(); n > 0 && !in.failed; n-- {
		c.remove(in.uvarint())
	}
	for n, id := in.count(), uint64(0); n > 0 && !in.failed; n-- {
		id += uint64(in.varint())
		c.readEntity(id)
	}
	for n := in.count(); n > 0 && !in.failed; n-- {
		c.Messages = append(c.Messages, Message{in.index(len(c.file.Messages)), in.text(), in.integers(nil)})
	}
	timely := firstOfBlock == (later == 0) && (len(in.rest) == 0) == (c.Tick == c.blockEnd)
	if in.failed || !timely {
		return damaged("the frame of tick %d is malformed", c.Tick)
	}
	return nil
}

func (c *Cursor) remove(id uint64) {
	e := c.world[id]
	if e == nil {
		c.in.failed = true
		return
	}
	delete(c.world, id)
	c.Gone, c.integers = append(c.Gone, id), c.integers-e.size()
}

func (e *Entity) size() int { return len(e.Integers) + len(e.Owner) + len(e.Team) }

func (c *Cursor) readEntity(id uint64) {
	in, e := &c.in, c.world[id]
	flags := in.index(flagsEnd)
	if id == 0 || (e == nil) != (flags&flagNew != 0) {
		in.failed = true
		return
	}
	if e == nil {
		e = &Entity{ID: id, Type: in.index(len(c.file.Entities))}
		c.world[id] = e
	}
	c.integers -= e.size()
	if flags&flagAccess != 0 {
		e.Owner, e.Team = in.text(), in.text()
	}
	e.Jumped, e.Integers = flags&flagJumped != 0, in.integers(e.Integers)
	c.Changed, c.integers = append(c.Changed, e), c.integers+e.size()
	in.failed = in.failed || c.integers > maxBody || len(c.world) > maxEntities
}

// A scanner reads zeros once it has failed.
type scanner struct {
	rest   []byte
	failed bool
}

func (s *scanner) uvarint() uint64 {
	v, n := binary.Uvarint(s.rest)
	if s.failed = s.failed || n <= 0; s.failed {
		return 0
	}
	s.rest = s.rest[n:]
	return v
}

func (s *scanner) varint() int64 {
	v := s.uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

func (s *scanner) number(most int64) int64 {
	v := s.uvarint()
	if s.failed = s.failed || most < 0 || v > uint64(most); s.failed {
		return 0
	}
	return int64(v)
}

func (s *scanner) index(length int) int { return int(s.number(int64(length) - 1)) }

// count reads how many things follow, of a byte or more each.
func (s *scanner) count() int {
	n := s.index(len(s.rest))
	if s.failed = s.failed || n > len(s.rest); s.failed {
		return 0
	}
	return n
}

func (s *scanner) text() string {
	n := s.count()
	text := string(s.rest[:n])
	s.rest = s.rest[n:]
	return text
}

func (s *scanner) integers(before []int64) []int64 {
	after := before
	if n := s.count(); n != len(before) {
		after = make([]int64, n)
		copy(after, before)
	}
	for i := range after {
		after[i] += s.varint()
	}
	return after
}
