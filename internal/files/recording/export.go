package recording

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/files/trace"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

// An Export turns the motion in a file into a trace.
type Export struct {
	// Rotation is the kind that holds those of all the chosen types.
	Rotation trace.Rotation

	file   *File
	types  []poseFields
	tracks map[uint64]*track
	order  []*track
	to     *trace.Writer
}

// poseFields are those in which a type keeps its pose. Any may be nil.
type poseFields struct {
	position, rotation, parent *Field
	layout                     schema.Layout // of the position and the rotation
	// Only a rotation that is the orientation is relative to the parent, and turns the children.
	oriented, chosen bool
}

// A track is an entity with a position.
type track struct {
	id     uint64
	fields *poseFields
	// local is relative to the parent. rotated is the same with the rotation, even if that is no orientation.
	local, rotated pose.Transform
	parent         uint64
	// pose is as of the time seen. resting says that it has not changed since the last row.
	pose             trace.Pose
	seen             float64
	started, resting bool
}

// NewExport prepares to export the named types, or all that have a position.
func (f *File) NewExport(types []string) (*Export, error) {
	x := &Export{file: f, tracks: map[uint64]*track{}}
	var names []string
	for i := range f.Entities {
		s, name := poseFieldsOf(&f.Entities[i]), f.Entities[i].Name
		s.chosen = s.position != nil && (len(types) == 0 || slices.Contains(types, name))
		if s.chosen {
			names, x.Rotation = append(names, name), max(x.Rotation, s.rotationKind())
		}
		x.types = append(x.types, s)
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

func poseFieldsOf(t *Field) (s poseFields) {
	isRotation := func(f *Field) bool { return f.Kind == Angle || f.Kind == Rotation }
	s.position = find(t, func(f *Field) bool { return f.Role == Position && f.Kind == Float && (f.Count == 2 || f.Count == 3) })
	s.parent = find(t, func(f *Field) bool { return f.Role == Parent && f.Kind == Ref })
	orientation := find(t, func(f *Field) bool { return f.Role == Orientation && isRotation(f) })
	s.rotation, s.oriented = cmp.Or(orientation, find(t, isRotation)), orientation != nil
	if s.position != nil {
		s.layout = layoutOf(s.position.Count, s.rotationKind() != trace.Quaternion)
	}
	return s
}

func layoutOf(dims int, angle bool) schema.Layout {
	rotation := schema.Motion{Shape: schema.Rotation}
	if angle {
		rotation.Shape = schema.Angle
	}
	return schema.Layout{Motions: []schema.Motion{{Dims: dims}, rotation}, Orientation: 1}
}

// find searches a struct and the structs in it.
func find(f *Field, wanted func(*Field) bool) *Field {
	for i := range f.Fields {
		if wanted(&f.Fields[i]) {
			return &f.Fields[i]
		}
		if found := find(&f.Fields[i], wanted); found != nil {
			return found
		}
	}
	return nil
}

func (s *poseFields) rotationKind() trace.Rotation {
	switch {
	case s.rotation == nil:
		return trace.NoRotation
	case s.rotation.Kind == Angle:
		return trace.Yaw
	}
	return trace.Quaternion
}

// Write writes each entity's pose in the world: in every frame in which it moves, and at both ends of a rest.
func (x *Export) Write(ctx context.Context, to *trace.Writer) error {
	x.to = to
	c, err := x.file.At(0)
	for ; err == nil; err = c.Next() {
		err = errors.Join(x.frame(c), ctx.Err())
		if _, more := c.Peek(); !more || err != nil {
			break
		}
	}
	if err != nil {
		return err
	}
	for _, t := range x.order {
		x.endRest(t)
	}
	return to.Flush()
}

func (x *Export) frame(c *Cursor) error {
	for _, id := range c.Gone {
		if t := x.tracks[id]; t != nil {
			x.endRest(t)
			delete(x.tracks, id)
		}
	}
	x.order = slices.DeleteFunc(x.order, func(t *track) bool { return x.tracks[t.id] != t })
	for _, e := range c.Changed {
		if err := x.update(e); err != nil {
			return err
		}
	}
	now := x.file.Time(c.Tick).Seconds()
	for _, t := range x.order {
		at := x.poseOf(t)
		if t.started && at == t.pose {
			t.seen, t.resting = now, true
			continue
		}
		x.endRest(t)
		t.pose, t.seen, t.started = at, now, true
		x.row(t)
	}
	return x.to.Flush()
}

func (x *Export) endRest(t *track) {
	if t.resting {
		t.resting = false
		x.row(t)
	}
}

func (x *Export) row(t *track) {
	_ = x.to.Write(t.seen, strconv.FormatUint(t.id, 10), t.pose) // Flush reports a failure
}

func (x *Export) update(e *Entity) error {
	s := &x.types[e.Type]
	if s.position == nil {
		return nil
	}
	value, err := x.file.Entities[e.Type].Decode(e.Integers, nil)
	if err != nil {
		return err
	}
	t := x.tracks[e.ID]
	if t == nil {
		t = &track{id: e.ID, fields: s}
		x.tracks[e.ID] = t
		if s.chosen {
			x.order = append(x.order, t)
		}
	}
	var motions [2][4]float64
	var visit func(Value)
	visit = func(v Value) {
		switch {
		case v.Field == s.position:
			motions[0] = v.Floats(nil)
		case v.Field == s.rotation:
			motions[1] = v.Floats(nil)
		case v.Field == s.parent:
			t.parent = uint64(v.integers[0])
		case v.Kind == Struct:
			v.walk(visit)
		}
	}
	visit(value)
	read := func(motion int) [4]float64 { return motions[motion] }
	t.rotated = pose.ReadTransform(&s.layout, read)
	if !s.oriented {
		motions[1] = [4]float64{}
	}
	t.local = pose.ReadTransform(&s.layout, read)
	return nil
}

func (x *Export) poseOf(t *track) (p trace.Pose) {
	world, rotation := t.local, t.rotated
	for ancestor, depth := x.tracks[t.parent], 0; ancestor != nil && depth < schema.MaxAncestors; depth++ {
		world, ancestor = ancestor.local.Mul(world), x.tracks[ancestor.parent]
	}
	if t.fields.oriented {
		rotation = world
	}
	at := world.Position()
	p.X, p.Y, p.Z = at[0], at[1], at[2]
	l := layoutOf(t.fields.layout.Motions[0].Dims, x.Rotation != trace.Quaternion)
	rotation.Write(&l, func(motion int, c [4]float64) {
		if motion == l.Orientation && x.Rotation == trace.Yaw {
			p.Yaw = c[0]
		} else if motion == l.Orientation && x.Rotation == trace.Quaternion {
			p.Quat = geom.Quat{X: float32(c[0]), Y: float32(c[1]), Z: float32(c[2]), W: float32(c[3])}
		}
	})
	return p
}
