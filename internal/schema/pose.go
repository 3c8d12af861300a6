package schema

import "github.com/afterimage/afterimage/internal/schema/quantize"

// Motion returns how a float, angle or rotation is stored, as if it were first in the row and the pose.
func (f *Field) Motion() Motion {
	m := Motion{Lanes: len(f.Lanes()), Dims: f.Dims, Bits: f.Bits}
	switch f.Kind {
	case KindAngle:
		m.Shape = Angle
	case KindRotation:
		m.Shape = Rotation
	}
	switch {
	case f.Scale != nil:
		m.Step, m.Origin = f.Scale.Step, f.Scale.Origin
	case f.Bits != 0 && m.Shape == Angle:
		m.Step = quantize.AngleStep(f.Bits)
	case f.Bits != 0:
		m.Step = quantize.RotationStep(f.Bits)
	case f.Precision == 32:
		m.Encoding = Float32
	default:
		m.Encoding = Float64
	}
	return m
}

// Pose dequantizes every motion of row into pose[:l.PoseLen].
func (l *Layout) Pose(row []int32, pose []float64) {
	for i := range l.Motions {
		m := &l.Motions[i]
		m.Read(row, pose[m.Pose:])
	}
}

// Read dequantizes the motion from a whole row into out[:m.Dims]. Whatever the lanes hold, the components are finite
// and a Rotation has unit length, to within float32 rounding.
func (m *Motion) Read(row []int32, out []float64) {
	m.ReadRaw(row, out)
	if m.Shape == Rotation && m.Encoding != Stepped {
		quantize.Normalize(out)
	}
}

// ReadRaw is Read, except that an exact Rotation keeps the length that the server gave it.
func (m *Motion) ReadRaw(row []int32, out []float64) {
	lanes, out := row[m.Lane:m.Lane+m.Lanes], out[:m.Dims]
	switch {
	case m.Encoding == Float32:
		for i := range out {
			out[i] = quantize.Float32Value(lanes[i])
		}
	case m.Encoding == Float64:
		for i := range out {
			out[i] = quantize.Float64Value(lanes[2*i], lanes[2*i+1])
		}
	case m.Shape == Rotation:
		quantize.RotationValue(lanes, m.Step, out)
	default:
		for i := range out {
			out[i] = quantize.Stepped(lanes[i], m.Step, m.Origin)
		}
	}
}
