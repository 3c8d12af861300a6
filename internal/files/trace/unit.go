package trace

import (
	"math"
	"slices"
	"strings"
)

// A unit has a size in seconds, metres or radians. That is 0 if only the user can tell it.
type unit struct {
	name      string
	size      float64
	spellings string
}

type units []unit

var (
	seconds = unit{"seconds", 1, "s sec secs second"}
	frames  = unit{"frames", 0, "frame ticks"}
	metres  = unit{"metres", 1, "m metre meter meters"}
	radians = unit{"radians", 1, "rad radian"}
	degrees = unit{"degrees", math.Pi / 180, "deg degree °"}

	timeUnits = units{
		seconds, frames, {"minutes", 60, "min"}, {"milliseconds", 1e-3, "ms msec millis"},
		{"microseconds", 1e-6, "us µs μs usec micros"}, {"nanoseconds", 1e-9, "ns nsec nanos"},
	}
	lengthUnits = units{
		metres, {"kilometres", 1e3, "km"}, {"centimetres", 1e-2, "cm centimeters"}, {"millimetres", 1e-3, "mm millimeters"},
		{"yards", 0.9144, "yd yds"}, {"feet", 0.3048, "ft"}, {"inches", 0.0254, "in inch"}, {"pixels", 0, "px pixel"},
	}
	angleUnits = units{radians, degrees}
)

// find returns a unit with no name if there is none so spelled.
func (all units) find(spelling string) unit {
	spelling = strings.ToLower(spelling)
	for _, u := range all {
		if u.name == spelling || slices.Contains(strings.Fields(u.spellings), spelling) {
			return u
		}
	}
	return unit{}
}

// convert divides where it can, so that 50 ms is the same number as 0.05 s.
func (u unit) convert(value float64) float64 {
	if parts := math.Round(1 / u.size); 1/parts == u.size {
		return value / parts
	}
	return value * u.size
}
