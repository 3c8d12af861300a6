package trace

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A column is a heading that is read, in a unit. Its heading is nil if the file lacks it.
type column struct {
	*heading
	in unit
	// stated is false while the unit is the default, which the values may show to be wrong.
	stated bool
}

// columns are those that a file is read by.
type columns struct {
	time, id column
	// values has x, y and z, and then the yaw or the quaternion.
	values []column
}

func (c *columns) rotation() Rotation {
	return map[int]Rotation{4: Yaw, 7: Quaternion}[len(c.values)]
}

// resolve picks the columns, by the flags or else by their names.
func (h *header) resolve() (c columns, err error) {
	if len(h.layout.Position) == 0 && !slices.ContainsFunc(h.headings, func(g heading) bool { return g.text != "" }) {
		return c, errorAt(h.line+1, "data with no header row above it; add one, such as t,id,x,y,z, "+
			"or number its %d columns, as in --time 1 --id 2 --position 3,4,5", len(h.headings))
	}
	position, err := h.position()
	if err != nil {
		return c, err
	}
	rotation, err := h.rotation()
	if err != nil {
		return c, err
	}
	for _, g := range slices.Concat(position, rotation) {
		c.values = append(c.values, column{heading: g})
	}
	if c.time.heading, err = h.time(); err != nil {
		return c, err
	}
	c.id.heading, err = h.pick("--id", "tell the bodies apart", h.layout.ID, h.named(idNames))
	return c, err
}

func (h *header) named(v vocabulary) []heading {
	return best(v, h.headings, func(g heading) string { return g.name })
}

// pick returns the column that a flag names, or else the one found, or nil.
func (h *header) pick(flag, purpose, given string, found []heading) (*heading, error) {
	switch {
	case given == none && flag != "--time":
		return nil, nil
	case given != "":
		return h.lookUp(flag, given)
	case len(found) > 1:
		return nil, errorAt(h.line, "any of the columns %s could %s; choose with %s", quoted(found), purpose, flag)
	case len(found) == 1:
		return &h.headings[found[0].cell], nil
	}
	return nil, nil
}

func (h *header) lookUp(flag, given string) (*heading, error) {
	wanted := parseHeading(0, strings.TrimSpace(given))
	for _, same := range []func(heading) bool{
		func(g heading) bool { return g.text == wanted.text },
		func(g heading) bool { return g.name == wanted.name },
		func(g heading) bool { return strconv.Itoa(g.cell+1) == wanted.text },
	} {
		switch found := slices.DeleteFunc(slices.Clone(h.headings), func(g heading) bool { return !same(g) }); {
		case len(found) == 1:
			return &h.headings[found[0].cell], nil
		case len(found) > 1 && wanted.name != "":
			return nil, errorAt(h.line, "%s %q could be column %d or %d; give its number", flag, given, found[0].cell+1, found[1].cell+1)
		}
	}
	return nil, errorAt(h.line, "%s names %q, but the columns are %s", flag, given, quoted(h.headings))
}

func (h *header) lookUpAll(flag string, given []string) (all []*heading, err error) {
	for _, name := range given {
		g, err := h.lookUp(flag, name)
		if err != nil {
			return nil, err
		}
		all = append(all, g)
	}
	return all, nil
}

func (h *header) time() (*heading, error) {
	times, counters := h.named(timeNames), h.named(frameNames)
	if times == nil || h.layout.FPS != 0 && counters != nil {
		times = counters
	}
	g, err := h.pick("--time", "be the time", h.layout.Time, times)
	if g == nil && err == nil {
		err = errorAt(h.line, "found no time among the columns %s; name it with --time, and add --fps if it counts frames", quoted(h.headings))
	}
	return g, err
}

// positions leaves out a vector in an unknown unit, such as m/s, if that leaves any.
func (h *header) positions() []vector {
	found := best(positionNames, vectorsIn(h.headings), func(v vector) string { return v.name })
	lengths := slices.DeleteFunc(slices.Clone(found), func(v vector) bool {
		return v.axes[0].unit != "" && lengthUnits.find(v.axes[0].unit).name == ""
	})
	if len(lengths) > 0 {
		return lengths
	}
	return found
}

func (h *header) position() ([]*heading, error) {
	if given := h.layout.Position; len(given) > 0 {
		all, err := h.lookUpAll("--position", given)
		return append(all, nil, nil, nil)[:3], err
	}
	found := h.positions()
	if len(found) == 0 {
		return nil, errorAt(h.line, "found no position among the columns %s; name them with --position X,Y or X,Y,Z", quoted(h.headings))
	}
	return found[0].axes[:3], h.checkOne(found, "position", "--position X,Y or X,Y,Z")
}

func (h *header) checkOne(found []vector, what, flag string) error {
	if len(found) == 1 {
		return nil
	}
	used := map[*heading]bool{}
	for _, v := range found {
		for _, g := range v.axes {
			used[g] = true
		}
	}
	all := slices.DeleteFunc(slices.Clone(h.headings), func(g heading) bool { return !used[&h.headings[g.cell]] })
	return errorAt(h.line, "the columns %s hold more than one %s; choose with %s", quoted(all), what, flag)
}

func (h *header) rotation() ([]*heading, error) {
	if given := h.layout.Rotation; len(given) > 1 {
		return h.lookUpAll("--rotation", given)
	}
	// Three Euler angles are no quaternion.
	whole := slices.DeleteFunc(vectorsIn(h.headings), func(v vector) bool { return slices.Contains(v.axes[:], nil) && v.name != "q*" })
	if found := best(quaternionNames, whole, func(v vector) string { return v.name }); found != nil && h.layout.Rotation == nil {
		if lacked := slices.Index(found[0].axes[:], nil); lacked >= 0 {
			return nil, errorAt(h.line, "the header lacks q%c; add it, or pass --rotation none", axisNames[lacked])
		}
		return found[0].axes[:], h.checkOne(found, "rotation", "--rotation X,Y,Z,W")
	}
	yaw, err := h.pick("--rotation", "be the yaw", strings.Join(h.layout.Rotation, ""), h.named(yawNames))
	if yaw == nil {
		return nil, err
	}
	return []*heading{yaw}, nil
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

// unused returns the headings that the trace does not read.
func (h *header) unused(c *columns) []heading {
	used := append([]column{c.time, c.id}, c.values...)
	return slices.DeleteFunc(slices.Clone(h.headings), func(g heading) bool {
		return g.text == "" || slices.ContainsFunc(used, func(col column) bool { return col.heading != nil && col.cell == g.cell })
	})
}
