package trace

import (
	"cmp"
	"math"
	"slices"
	"strconv"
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

// adoptUnits reports whether the cells are a row of units below the header, and if so gives them to the headings.
func (c *columns) adoptUnits(cells []string) bool {
	found := map[*heading]string{}
	for i, col := range append([]column{c.time}, c.values[:min(len(c.values), 4)]...) {
		if col.heading == nil || col.cell >= len(cells) || i == 4 && c.rotation() != Yaw {
			continue
		}
		known := []units{timeUnits, lengthUnits, lengthUnits, lengthUnits, angleUnits}[i]
		if spelling := strings.Trim(cells[col.cell], "()[]-"); spelling != "" {
			if u := known.find(spelling); u.name == "" || col.unit != "" && known.find(col.unit) != u {
				return false
			}
			found[col.heading] = spelling
		}
	}
	for g, spelling := range found {
		g.unit = spelling
	}
	return len(found) > 0
}

// settleUnits takes each unit from the flags, or else from the heading.
func (h *header) settleUnits(c *columns) error {
	settle := func(col *column, flagged unit, known units, otherwise unit, flag string) error {
		col.stated = flagged.size != 0 || col.unit != ""
		if col.in = cmp.Or(flagged, known.find(col.unit)); !col.stated {
			col.in = otherwise
		}
		if col.in.size == 0 {
			return errorAt(h.line, "column %q is in %s; pass %s", col.label(), shorten(col.unit), flag)
		}
		return nil
	}
	l, counted := h.layout, timeUnits.find(h.layout.TimeUnit)
	if l.FPS != 0 {
		counted = unit{name: "frames at " + decimal(l.FPS) + " a second", size: 1 / l.FPS}
	}
	isCounter := best(frameNames, []string{c.time.name}, strings.Clone) != nil && c.time.unit == "" || timeUnits.find(c.time.unit) == frames
	if isCounter && counted.size == 0 {
		return errorAt(h.line, "column %q counts frames; say how many make a second with --fps", c.time.label())
	}
	if l.FPS != 0 && timeUnits.find(c.time.unit).size != 0 {
		return errorAt(h.line, "--fps is for frame numbers, and column %q is a time; leave it out, or name another with --time", c.time.label())
	}
	err := settle(&c.time, counted, timeUnits, seconds, "--time-unit s, ms, us or ns")
	var scale unit
	if l.Scale != 0 {
		scale = unit{name: "units of " + strconv.FormatFloat(l.Scale, 'g', -1, 64) + " m", size: l.Scale}
	}
	for i := range c.values {
		switch col := &c.values[i]; {
		case col.heading == nil:
		case i < 3:
			err = cmp.Or(err, settle(col, scale, lengthUnits, metres, "its length in metres with --scale"))
		case c.rotation() == Yaw:
			err = cmp.Or(err, settle(col, angleUnits.find(l.AngleUnit), angleUnits, radians, "--angle-unit rad or deg"))
		default:
			col.in.size = 1
		}
	}
	return err
}
