package bots

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/untyped"
)

const (
	minDatagram, maxDatagram = 512, 1200
	// maxInputTypes bounds what a welcome can make each bot send.
	maxInputTypes = 64
)

// A game is a welcome that has been checked. Bots share it.
type game struct {
	wire.Handshake
	welcome string
	cadence clock.Cadence
}

func newGame(welcome []byte) (*game, error) {
	g, err := wire.ParseHandshake(welcome, "server")
	if err == nil {
		err = schema.Validate(g.Schema)
	}
	switch {
	case err != nil:
		return nil, err
	case g.SendRate < 1 || g.SendRate > g.Schema.TickRate:
		return nil, fmt.Errorf("its send rate, %d, does not fit its tick rate", g.SendRate)
	case g.MaxDatagram < minDatagram || g.MaxDatagram > maxDatagram:
		return nil, fmt.Errorf("its datagram size, %d, is not from %d to %d", g.MaxDatagram, minDatagram, maxDatagram)
	case len(g.Schema.Inputs) > maxInputTypes:
		return nil, fmt.Errorf("it has over %d input types", maxInputTypes)
	}
	for _, t := range g.Schema.Inputs {
		if size := t.Struct().Size(); size.MaxBytes() > schema.MaxInputBytes || size.Refs > schema.MaxInputRefs {
			return nil, fmt.Errorf("its input %.60q is too large", t.Name)
		}
	}
	return &game{g, string(welcome), clock.Cadence{TickRate: g.Schema.TickRate, SendRate: g.SendRate}}, nil
}

// A gesture is an input that a bot holds for a while. If it has a press, that goes with its first tick.
type gesture struct {
	held, pressed []byte
	until         int64 // tick
}

func (g *game) invent(t *schema.Type, tick int64, random *rand.Rand) gesture {
	seconds := 0.25 + 1.5*random.Float64()
	next := gesture{until: tick + 1 + int64(seconds*float64(g.cadence.TickRate))}
	value := plausible(t.Struct(), random).(untyped.Struct)
	pressed, _ := untyped.Pack(t.Struct(), nil, value)
	if release(t.Fields, value) {
		next.pressed = pressed
	}
	next.held, _ = untyped.Pack(t.Struct(), nil, value)
	return next
}

// release clears a value's presses, and reports whether it had any.
func release(fields []schema.Field, value untyped.Struct) (had bool) {
	for _, f := range fields {
		if inner, ok := value[f.Name].(untyped.Struct); ok {
			had = release(f.Fields, inner) || had
		} else if f.Press {
			had, value[f.Name] = had || value[f.Name] == int64(1), nil
		}
	}
	return had
}

// plausible draws what a hand on a controller might give: anything in a narrow range, and little in a wide one.
// References, times, strings and collections stay empty.
func plausible(f *schema.Field, random *rand.Rand) untyped.Value {
	switch f.Kind {
	case schema.KindStruct:
		members := untyped.Struct{}
		for i := range f.Fields {
			members[f.Fields[i].Name] = plausible(&f.Fields[i], random)
		}
		return members
	case schema.KindArray:
		elements := make([]untyped.Value, f.Len)
		for i := range elements {
			elements[i] = plausible(f.Elem, random)
		}
		return elements
	case schema.KindBool, schema.KindInt, schema.KindChoice:
		const narrow = 1 << 16
		if span := uint64(f.Max - f.Min); span < narrow {
			return f.Min + int64(random.Uint64N(span+1))
		}
		return random.Int64N(3) - 1
	case schema.KindFloat, schema.KindAngle, schema.KindRotation:
		return plausibleFloats(f, random)
	}
	return nil
}

func plausibleFloats(f *schema.Field, random *rand.Rand) []float64 {
	low, high := -1.0, 1.0
	switch {
	case f.Kind == schema.KindRotation:
		sin, cos := math.Sincos(math.Pi * random.Float64())
		return []float64{0, sin, 0, cos}
	case f.Kind == schema.KindAngle:
		low, high = -math.Pi, math.Pi
	case f.Scale != nil && f.Scale.Max < math.MaxInt32:
		low, high = f.Scale.Low, f.Scale.High
	}
	components := make([]float64, f.Dims)
	for i := range components {
		share := random.Float64()
		components[i] = low*(1-share) + high*share
	}
	return components
}
