package recording

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/files/trace"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/pose"
	"github.com/afterimage/afterimage/internal/schema/untyped"
)

// An Export turns the motion in a file into a trace.
type Export struct {
	// Rotation is the kind that holds those of all the chosen types.
	Rotation trace.Rotation

	file   *File
	shapes []shape // by type
	bodies map[uint64]*body
	order  []*body
	to     *trace.Writer
}

// A shape says where a type keeps its place, by the names of the structs on the way.
type shape struct {
	position, turn, parent []string
	// layout has the position and the turn. Only a turn that is the orientation is relative to the parent.
	layout           schema.Layout
	oriented, chosen bool
}

type body struct {
	id          uint64
	shape       *shape
	local, turn pose.Transform
	parent      uint64
	// pose is as of the time seen. held says that no row has told so.
	pose          trace.Pose
	seen          float64
	started, held bool
}

// NewExport prepares to export the named types, or all that have a position.
func (f *File) NewExport(types []string) (*Export, error) {
	x := &Export{file: f, bodies: map[uint64]*body{}}
	var names []string
	for i := range f.Entities {
		s, name := shapeOf(&f.Entities[i]), f.Entities[i].Name
		if s.chosen = s.position != nil && (len(types) == 0 || slices.Contains(types, name)); s.chosen {
			names, x.Rotation = append(names, name), max(x.Rotation, s.rotation())
		}
		x.shapes = append(x.shapes, s)
	}
	for _, name := range types {
		if !slices.Contains(names, name) {
			return nil, errors.New("the recording has no type " + strconv.Quote(name) + " with a position")
		}
	}
	if len(names) == 0 {
		return nil, errors.New("no type in the recording has a position")
	}
	return x, nil
}

func shapeOf(t *Field) (s shape) {
	var position, turn *Field
	isTurn := func(f *Field) bool { return f.Kind == Angle || f.Kind == Rotation }
	s.position, position = find(t, func(f *Field) bool {
		return f.Role == Position && f.Kind == Float && (f.Count == 2 || f.Count == 3)
	})
	s.parent, _ = find(t, func(f *Field) bool { return f.Role == Parent })
	s.turn, turn = find(t, func(f *Field) bool { return f.Role == Orientation && isTurn(f) })
	if s.oriented = turn != nil; !s.oriented {
		s.turn, turn = find(t, isTurn)
	}
	if position != nil {
		s.layout = layoutOf(position.Count, turn == nil || turn.Kind == Angle)
	}
	return s
}

func layoutOf(dims int, angle bool) schema.Layout {
	turn := schema.Motion{Shape: schema.Rotation}
	if angle {
		turn.Shape = schema.Angle
	}
	return schema.Layout{Motions: []schema.Motion{{Dims: dims}, turn}, Orientation: 1}
}

func find(f *Field, wanted func(*Field) bool) (path []string, found *Field) {
	for i := range f.Fields {
		member := &f.Fields[i]
		if wanted(member) {
			return []string{member.Name}, member
		}
		if path, found = find(member, wanted); found != nil {
			return slices.Insert(path, 0, member.Name), found
		}
	}
	return nil, nil
}

func (s *shape) rotation() trace.Rotation {
	switch {
	case s.turn == nil:
		return trace.NoRotation
	case s.layout.Motions[1].Shape == schema.Angle:
		return trace.Yaw
	}
	return trace.Quaternion
}

// Write writes each entity's place in the world: in every frame in which it moves, and at both ends of a rest.
func (x *Export) Write(ctx context.Context, to *trace.Writer) error {
	x.to = to
	c, err := x.file.At(0)
	if err != nil {
		return err
	}
	for {
		if err := errors.Join(x.frame(c), ctx.Err()); err != nil {
			return err
		}
		if _, more := c.Peek(); !more {
			break
		}
		if err := c.Next(); err != nil {
			return err
		}
	}
	for _, b := range x.order {
		x.endRest(b)
	}
	return to.Flush()
}

func (x *Export) frame(c *Cursor) error {
	for _, id := range c.Gone {
		if b := x.bodies[id]; b != nil {
			x.endRest(b)
			delete(x.bodies, id)
		}
	}
	x.order = slices.DeleteFunc(x.order, func(b *body) bool { return x.bodies[b.id] != b })
	for _, e := range c.Changed {
		if err := x.update(e); err != nil {
			return err
		}
	}
	now := x.file.Time(c.Tick).Seconds()
	for _, b := range x.order {
		at := x.poseOf(b)
		if b.started && at == b.pose {
			b.seen, b.held = now, true
			continue
		}
		x.endRest(b)
		b.pose, b.seen, b.started = at, now, true
		x.row(b)
	}
	return x.to.Flush()
}

func (x *Export) endRest(b *body) {
	if b.held {
		b.held = false
		x.row(b)
	}
}

func (x *Export) row(b *body) {
	_ = x.to.Write(b.seen, strconv.FormatUint(b.id, 10), b.pose) // Flush reports a failure
}

func (x *Export) update(e *Entity) error {
	s := &x.shapes[e.Type]
	if s.position == nil {
		return nil
	}
	value, err := x.file.Entities[e.Type].Decode(e.Integers, func(id uint64) uint64 { return id })
	if err != nil {
		return err
	}
	b := x.bodies[e.ID]
	if b == nil {
		b = &body{id: e.ID, shape: s}
		if x.bodies[e.ID] = b; s.chosen {
			x.order = append(x.order, b)
		}
	}
	var place [2][4]float64
	for i, path := range [][]string{s.position, s.turn} {
		components, _ := member(value, path).([]float64)
		copy(place[i][:], components)
	}
	read := func(motion int) [4]float64 { return place[motion] }
	if b.turn = pose.ReadTransform(&s.layout, read); !s.oriented {
		place[1] = [4]float64{}
	}
	parent, _ := member(value, s.parent).(untyped.Ref)
	b.local, b.parent = pose.ReadTransform(&s.layout, read), uint64(parent)
	return nil
}

func member(v untyped.Value, path []string) untyped.Value {
	for _, name := range path {
		members, _ := v.(untyped.Struct)
		v = members[name]
	}
	return v
}

func (x *Export) poseOf(b *body) (p trace.Pose) {
	place, turn := b.local, b.turn
	for above, depth := x.bodies[b.parent], 0; above != nil && depth < schema.MaxAncestors; depth++ {
		place, above = above.local.Mul(place), x.bodies[above.parent]
	}
	if b.shape.oriented {
		turn = place
	}
	at := place.Position()
	p.X, p.Y, p.Z = at[0], at[1], at[2]
	l := layoutOf(b.shape.layout.Motions[0].Dims, x.Rotation != trace.Quaternion)
	turn.Write(&l, func(motion int, c [4]float64) {
		if motion == l.Orientation && x.Rotation == trace.Yaw {
			p.Yaw = c[0]
		} else if motion == l.Orientation && x.Rotation == trace.Quaternion {
			p.Quat = geom.Quat{X: float32(c[0]), Y: float32(c[1]), Z: float32(c[2]), W: float32(c[3])}
		}
	})
	return p
}
