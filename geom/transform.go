package geom

// A Transform places something: it turns it by Rot, and then moves it by Pos. Start from [At], since Rot must be a
// unit quaternion.
type Transform struct {
	Pos Vec3
	Rot Quat
}

// At returns the transform that moves to pos and does not turn.
func At(pos Vec3) Transform { return Transform{pos, Identity()} }

// Apply returns where t puts a point.
func (t Transform) Apply(point Vec3) Vec3 { return t.Pos.Add(t.Rot.Rotate(point)) }

// Mul returns the place of something that is at local within t.
func (t Transform) Mul(local Transform) Transform {
	return Transform{t.Pos.Add(t.Rot.Rotate(local.Pos)), t.Rot.Mul(local.Rot)}
}

// Inverse returns the transform that undoes t.
func (t Transform) Inverse() Transform {
	back := t.Rot.Conjugate()
	return Transform{back.Rotate(t.Pos.Scale(-1)), back}
}
