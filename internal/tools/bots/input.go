package bots

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// changeInputs holds each input for about a second. If it has a press, that goes with its first tick.
func (b *bot) changeInputs(now time.Time) {
	for i, t := range b.game.inputs.Inputs {
		if now.After(b.inputsUntil[i]) {
			b.inputsUntil[i] = now.Add(time.Duration((0.25 + 1.5*b.random.Float64()) * float64(time.Second)))
			b.client.Outbox(t).Set(func(value unsafe.Pointer) { t.Assign(value, randomInput{b.random}) })
		}
	}
}

// A randomInput is a bind.Source of what a player might give: anything in a narrow range, and little in a wide one.
// References, times, strings and collections stay empty.
type randomInput struct{ *rand.Rand }

func (randomInput) Text(*schema.Field) string { return "" }

func (r randomInput) Parts(f *schema.Field) []bind.Source {
	if f.Kind == schema.KindArray {
		return slices.Repeat([]bind.Source{r}, f.Len)
	}
	return slices.Repeat([]bind.Source{r}, len(f.Fields))
}

func (r randomInput) Integer(f *schema.Field, _ []string) int64 {
	const narrow = 1 << 16
	switch span := uint64(f.Max - f.Min); {
	case f.Kind == schema.KindTime || f.Kind == schema.KindRef:
		return f.Min
	case span < narrow:
		return f.Min + int64(r.Uint64N(span+1))
	case f.Unsigned:
		return f.Min + max(r.Int64N(3)-1, 0)
	}
	return min(max(r.Int64N(3)-1, f.Min), f.Max)
}

func (r randomInput) Floats(f *schema.Field) (components [4]float64) {
	low, high := -1.0, 1.0
	switch {
	case f.Kind == schema.KindRotation:
		sin, cos := math.Sincos(math.Pi * r.Float64())
		return [4]float64{0, sin, 0, cos}
	case f.Kind == schema.KindAngle:
		low, high = -math.Pi, math.Pi
	case f.Scale != nil && f.Scale.Max < math.MaxInt32:
		low, high = f.Scale.Low, f.Scale.High
	}
	for i := range f.Dims {
		share := r.Float64()
		components[i] = low*(1-share) + high*share
	}
	return components
}
