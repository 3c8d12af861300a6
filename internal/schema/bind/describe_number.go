package bind

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/quantize"
)

var (
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
	timeField    = schema.Field{Kind: schema.KindTime, Min: math.MinInt64, Max: math.MaxInt64}
)

func isSigned(t reflect.Type) bool   { return t.Kind() >= reflect.Int && t.Kind() <= reflect.Int64 }
func isUnsigned(t reflect.Type) bool { return t.Kind() >= reflect.Uint && t.Kind() <= reflect.Uint64 }

// intBits counts int and uint as 64 bits everywhere, so that 32-bit clients agree with their server.
func intBits(t reflect.Type) int {
	if t.Kind() == reflect.Int || t.Kind() == reflect.Uint {
		return 64
	}
	return t.Bits()
}

func describeInt(t reflect.Type, options tag) (f schema.Field, err error) {
	f = schema.Field{Kind: schema.KindInt, Unsigned: isUnsigned(t)}
	if f.Unsigned {
		f.Max = int64(uint64(math.MaxUint64) >> (64 - intBits(t)))
	} else {
		f.Max = math.MaxInt64 >> (64 - intBits(t))
		f.Min = -f.Max - 1
	}
	if options.has("enum") {
		if f.Names, err = options.list("enum"); err == nil && uint64(len(f.Names)-1) > uint64(f.Max) {
			err = fmt.Errorf("%v cannot hold %d enum values; use a wider integer", t, len(f.Names))
		}
		f.Min, f.Max = 0, int64(len(f.Names)-1)
		return f, err
	}
	if err := cmp.Or(takeBound(t, options, "min", &f.Min), takeBound(t, options, "max", &f.Max)); err != nil {
		return f, err
	}
	if f.Unsigned && uint64(f.Min) >= uint64(f.Max) || !f.Unsigned && f.Min >= f.Max {
		return f, errors.New("the range holds one value or none; put min below max")
	}
	return f, nil
}

func takeBound(t reflect.Type, options tag, name string, bound *int64) (err error) {
	text, ok := options.take(name)
	if !ok {
		return nil
	}
	if d, err := time.ParseDuration(text); t == durationType && err == nil {
		*bound = int64(d)
		return nil
	}
	if isUnsigned(t) {
		var v uint64
		v, err = strconv.ParseUint(text, 10, intBits(t))
		*bound = int64(v)
	} else {
		*bound, err = strconv.ParseInt(text, 10, intBits(t))
	}
	if err != nil {
		return fmt.Errorf("%s=%s does not fit %v; write a whole number that does, or widen the type", name, text, t)
	}
	return nil
}

func describeFloat(s shape, options tag) (f schema.Field, err error) {
	f = schema.Field{Kind: schema.KindFloat, Dims: s.dims, Precision: s.precision, Snap: options.flag("snap")}
	if options.has("threshold") {
		if f.Threshold, err = options.float("threshold"); err != nil || f.Threshold <= 0 {
			return f, cmp.Or(err, errors.New("threshold is the least error that corrects a prediction; write one above 0"))
		}
	}
	leastBits := 1
	switch linear := s.dims > 1 && options.flag("vector"); {
	case s.dims == 4 && !linear:
		f.Kind, leastBits = schema.KindRotation, 2
		if options.has("min", "max", "step") {
			return f, errors.New("it is shaped as a rotation, which takes bits= alone; add vector if it is not one")
		}
	case s.dims == 1 && options.flag("angle"):
		f.Kind = schema.KindAngle
	default:
		if f.Scale, err = takeScale(options); err != nil {
			return f, err
		}
		return f, takeRole(&f, options)
	}
	if options.has("bits") {
		f.Bits, err = options.bits(leastBits)
	}
	return f, err
}

// takeScale returns nil for an exact float.
func takeScale(options tag) (*quantize.Scale, error) {
	ranged := options.has("min") && options.has("max")
	switch {
	case !options.has("min", "max", "bits", "step"):
		return nil, nil
	case !options.has("min", "max", "bits"):
		step, stepErr := options.float("step")
		scale, err := quantize.Unbounded(step)
		return &scale, cmp.Or(stepErr, err)
	case !ranged || options.has("bits") == options.has("step"):
		return nil, errors.New("these options do not say how to round a float; " +
			"write step= alone, or min= and max= with one of bits= and step=")
	}
	low, lowErr := options.float("min")
	high, highErr := options.float("max")
	if options.has("bits") {
		bits, bitsErr := options.bits(1)
		scale, err := quantize.ByBits(low, high, bits)
		return &scale, cmp.Or(lowErr, highErr, bitsErr, err)
	}
	step, stepErr := options.float("step")
	scale, err := quantize.ByStep(low, high, step)
	return &scale, cmp.Or(lowErr, highErr, stepErr, err)
}

func takeRole(f *schema.Field, options tag) (err error) {
	switch {
	case options.flag("position"):
		f.Role = schema.Position
	case options.flag("velocity"):
		f.Role = schema.Velocity
	default:
		return nil
	}
	if f.Dims != 2 && f.Dims != 3 {
		return fmt.Errorf("a %s has two or three components; use a 2D or 3D vector", f.Role)
	}
	if f.Role == schema.Position && options.has("teleport") {
		if f.Teleport, err = options.float("teleport"); err == nil && f.Teleport <= 0 {
			err = errors.New("teleport is a speed; write one above 0")
		}
	}
	return err
}
