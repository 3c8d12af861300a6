package schema

// Viewer is a client's relation to one entity. It decides which fields the client receives, and how they are rounded.
type Viewer uint8

// The relations. The first three are the audiences.
const (
	Stranger Viewer = iota
	Owner
	Teammate
	// A Spectator watches the owner, and receives the same.
	Spectator
	// These have asked to predict the entity.
	PredictingStranger
	PredictingTeammate
	// Viewers counts the relations.
	Viewers = iota
)

// Audience returns the Stranger, Owner or Teammate who receives the same fields.
func (v Viewer) Audience() Viewer {
	return [Viewers]Viewer{Stranger, Owner, Teammate, Owner, Stranger, Teammate}[v]
}

// Predicting returns what a viewer becomes by asking to predict.
func (v Viewer) Predicting() Viewer {
	return [Viewers]Viewer{PredictingStranger, Owner, PredictingTeammate, Spectator, PredictingStranger, PredictingTeammate}[v]
}

// A Layout is a type as one kind of viewer receives it: a row of integer lanes for what has a small fixed size,
// blobs for the rest, and a list of references, which are named differently for each client.
type Layout struct {
	// Lanes describes the row. The first MotionLanes belong to Motions; the rest are discrete.
	Lanes       []Lane
	MotionLanes int
	// Motions are the values that blend between samples, in lane order.
	Motions []Motion
	// PoseLen is the length of a pose: every motion's components as float64s, in the game's units.
	PoseLen int
	// Position, Velocity and Orientation index Motions, or are -1.
	Position, Velocity, Orientation int
	// Attachable says that the first reference is the parent. ParentField is the top-level field that holds it.
	Attachable  bool
	ParentField int

	// Reliable lists the lanes whose every change is delivered.
	Reliable []int

	Blobs []Blob
	// MaxRefs bounds the references that one value can hold, nested ones included.
	MaxRefs int
	// MaxInitialBytes bounds the packed form of the fields that are sent only at spawn. It is 0 if there are none.
	MaxInitialBytes int
}

// A Lane is one integer of a row. A value wider than 32 bits takes two lanes, the high half first.
type Lane struct {
	Field    int   // index of the type's top-level field
	Min, Max int32 // inclusive; the whole int32 range if the lane has no bounds
}

// Shape says how a motion blends.
type Shape uint8

// The shapes.
const (
	Linear   Shape = iota // a scalar or a vector
	Angle                 // radians, by the shortest arc
	Rotation              // a unit quaternion x, y, z, w, by the shortest arc
)

// Encoding says how a motion's components are stored in lanes.
type Encoding uint8

// The grains.
const (
	// Stepped stores a component as (value - Origin) / Step, rounded. An Angle has 2^Bits steps to the turn and a
	// lane from -2^(Bits-1) to 2^(Bits-1)-1. A Rotation has four lanes: the index of its largest component, which
	// is made positive, then the other three in order, each within ±(2^(Bits-1)-1).
	Stepped Encoding = iota
	// Float32 stores a component's bits in one lane, mapped so that lanes sort as the floats do.
	Float32
	// Float64 does the same in two lanes.
	Float64
)

// A Motion is one value that blends: a float, an angle, a vector or a rotation.
type Motion struct {
	Shape        Shape
	Encoding     Encoding
	Lane, Lanes  int // where it is in a row
	Pose, Dims   int // where it is in a pose
	Step, Origin float64
	Bits         int // of a Stepped Angle or Rotation
}

// IsFolded reports whether the motion is a rotation stored as its three smallest components.
func (m *Motion) IsFolded() bool { return m.Shape == Rotation && m.Encoding == Stepped }

// A Blob is a value of variable or large size, bit-packed so that equal values have equal bytes.
type Blob struct {
	Field    int // index of the type's top-level field
	MaxBytes int
}
