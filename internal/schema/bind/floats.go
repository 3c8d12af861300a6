package bind

import (
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/quantize"
)

func (n *number) loadFloats(p unsafe.Pointer, lanes []int32) (result problem) {
	var all [4]float64
	components := all[:n.shape.dims]
	for i := range components {
		v := n.shape.read(p, i)
		if !quantize.Finite(v) {
			return notFinite
		}
		components[i] = v
	}
	switch m := &n.motion; {
	case m.Encoding == schema.Float32:
		for i, v := range components {
			lanes[i] = quantize.Float32(float32(v))
		}
	case m.Encoding == schema.Float64:
		for i, v := range components {
			lanes[2*i], lanes[2*i+1] = quantize.Float64(v)
		}
	case m.Shape == schema.Angle:
		lanes[0] = quantize.Angle(all[0], m.Bits)
	case m.Shape == schema.Rotation:
		quantize.Rotation(&all, m.Bits, lanes)
	default:
		for i, v := range components {
			var ok bool
			if lanes[i], ok = n.scale.Lane(v); !ok {
				result = clamped
			}
		}
	}
	return result
}

// belowPi is the last float32 under π. The float32 nearest to π is above it, outside [-π, π).
const belowPi = 3.1415925

func (n *number) storeFloats(p unsafe.Pointer, components []float64) {
	if n.motion.Shape == schema.Angle && n.motion.Encoding == schema.Stepped {
		angle := quantize.Wrap(components[0])
		if n.shape.precision == 32 {
			angle = min(max(angle, -belowPi), belowPi)
		}
		n.shape.write(p, 0, angle)
		return
	}
	for i, v := range components[:n.shape.dims] {
		n.shape.write(p, i, v)
	}
}

// reset sets the lanes to the value nearest zero, or to the identity.
func (n *number) reset(lanes []int32) {
	if n.numbers != nil {
		lanes[0] = 0
		return
	}
	clear(lanes[:len(n.lanes)])
	var zero [4]float64 // as large and as aligned as any number
	blank := *n
	blank.offset = 0
	switch {
	case n.op == opChoice:
		return
	case n.op == opTime:
		lanes[0], lanes[1] = quantize.Split(zeroTime)
		return
	case n.motion.Shape == schema.Rotation:
		n.shape.write(unsafe.Pointer(&zero), 3, 1)
	}
	blank.load(unsafe.Pointer(&zero), lanes)
}

func (s *shape) read(p unsafe.Pointer, i int) float64 {
	if p = unsafe.Add(p, s.offsets[i]); s.precision == 32 {
		return float64(*(*float32)(p))
	}
	return *(*float64)(p)
}

func (s *shape) write(p unsafe.Pointer, i int, v float64) {
	if p = unsafe.Add(p, s.offsets[i]); s.precision == 32 {
		*(*float32)(p) = float32(v)
	} else {
		*(*float64)(p) = v
	}
}
