package schema

import "slices"

// Place says where a part travels.
type Place uint8

// The places.
const (
	InMotion   Place = iota // the row's first lanes
	InDiscrete              // the row's other lanes
	InBlob                  // a blob of its own, and the references if it holds any
	InRefs
	InInitial
)

// A Part is a piece of a type that travels as a unit, once structs and small arrays are flattened.
type Part struct {
	Path  []int  // an index of Fields, or of an array, for each level; Path[0] is the top-level field
	Field *Field // as this viewer receives it
	Place Place
	// Unpredicted is set if the field is, or one that holds it.
	Unpredicted bool
}

// Parts lists what v receives, in the order of declaration. Within each place, that is also the order of the Layout.
func (t *Type) Parts(v Viewer) []Part {
	parts := appendParts(nil, Part{Field: t.Struct()}, func(a Audience) bool { return a.Includes(v) })
	exact := t.Prediction.Includes(v) || v == Spectator && t.Prediction.Includes(Owner)
	for i, part := range parts {
		// Reliable lanes stay the same when a viewer starts to predict, so that no change is lost then.
		if exact && !part.Unpredicted && (!part.Field.Reliable || v.Audience() == Owner) {
			parts[i].Field = part.Field.Exact()
		}
	}
	return parts
}

// AllParts lists the parts of every audience, as they are declared.
func (t *Type) AllParts() []Part {
	return appendParts(nil, Part{Field: t.Struct()}, func(Audience) bool { return true })
}

func appendParts(parts []Part, at Part, receives func(Audience) bool) []Part {
	f := at.Field
	if !receives(f.Audience) {
		return parts
	}
	at.Place, at.Unpredicted = placeOf(f, at.Place == InInitial || f.Spawn), at.Unpredicted || f.Unpredicted
	if !f.Flattens() {
		at.Path = slices.Clone(at.Path)
		return append(parts, at)
	}
	for i := range f.Fields {
		parts = appendParts(parts, Part{append(at.Path, i), &f.Fields[i], at.Place, at.Unpredicted}, receives)
	}
	for i := range f.Len {
		parts = appendParts(parts, Part{append(at.Path, i), f.Elem, at.Place, at.Unpredicted}, receives)
	}
	return parts
}

func placeOf(f *Field, spawn bool) Place {
	switch {
	case spawn:
		return InInitial
	case f.Kind == KindRef:
		return InRefs
	case f.IsFloat() && !f.Snap:
		return InMotion
	case f.Lanes() != nil:
		return InDiscrete
	}
	return InBlob
}

// Layout returns the type as v receives it.
func (t *Type) Layout(v Viewer) *Layout {
	l := &Layout{Position: -1, Velocity: -1, Orientation: -1}
	var discrete []Lane
	var initial Size
	for _, part := range t.Parts(v) {
		size := part.Field.Size()
		l.MaxRefs += int(size.Refs)
		switch part.Place {
		case InMotion:
			l.addMotion(part)
		case InDiscrete:
			for _, lane := range part.lanes() {
				if part.Field.Reliable {
					l.Reliable = append(l.Reliable, len(discrete))
				}
				discrete = append(discrete, lane)
			}
		case InRefs:
			if part.Field.Role == Parent {
				l.Attachable, l.ParentField = true, part.Path[0]
			}
		case InBlob:
			l.Blobs = append(l.Blobs, Blob{Field: part.Path[0], MaxBytes: size.MaxBytes()})
		case InInitial:
			initial = initial.plus(size)
		}
	}
	l.MotionLanes = len(l.Lanes)
	for i := range l.Reliable {
		l.Reliable[i] += l.MotionLanes
	}
	l.Lanes = append(l.Lanes, discrete...)
	l.MaxInitialBytes = initial.MaxBytes()
	return l
}

func (l *Layout) addMotion(part Part) {
	switch part.Field.Role {
	case Position:
		l.Position = len(l.Motions)
	case Velocity:
		l.Velocity = len(l.Motions)
	case Orientation:
		l.Orientation = len(l.Motions)
	}
	m := part.Field.Motion()
	m.Lane, m.Pose = len(l.Lanes), l.PoseLen
	l.Motions = append(l.Motions, m)
	l.Lanes = append(l.Lanes, part.lanes()...)
	l.PoseLen += m.Dims
}

func (p Part) lanes() []Lane {
	lanes := p.Field.Lanes()
	for i := range lanes {
		lanes[i].Field = p.Path[0]
	}
	return lanes
}
