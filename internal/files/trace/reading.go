package trace

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

func (t *table) reading(up int) Reading {
	c := &t.columns
	r := Reading{Time: describe(c.time), ID: "none, so one body", Position: describe(c.values[:3]...), Rotation: none}
	if t.stamped {
		r.Time = quoted([]heading{*c.time.heading}) + ", as timestamps"
	}
	if c.id.heading != nil {
		r.ID = describe(c.id)
	}
	if c.rotation() != NoRotation {
		r.Rotation = describe(c.values[3:]...)
	}
	flat := true
	for _, b := range t.bodies {
		flat = flat && b.lacks>>up&1 == 1
	}
	if flat {
		r.Position += ", on level ground"
	} else {
		r.Position += ", with " + axisNames[up:up+1] + " up"
	}
	return r
}

// describe lists columns, and then their units.
func describe(all ...column) string {
	var headings []heading
	var in []string
	for _, c := range all {
		if c.heading != nil {
			headings, in = append(headings, *c.heading), append(in, c.in.name)
		}
	}
	if len(slices.Compact(slices.Clone(in))) == 1 {
		in = in[:1]
	}
	return strings.TrimSuffix(quoted(headings)+" in "+strings.Join(in, ", "), " in ")
}

func (t *table) notes(tracks []Track, repeats int, shortest float64) (notes []string) {
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	if others := t.unused(&t.columns); len(others) > 0 {
		note("ignored columns: %s", quoted(others))
	}
	if t.remarks.count > 0 {
		note("skipped rows of text: %d, the first on line %d", t.remarks.count, t.remarks.firstLine)
	}
	if t.unplaced.count > 0 {
		note("skipped rows with no position: %d, the first on line %d", t.unplaced.count, t.unplaced.firstLine)
	}
	if repeats > 0 {
		note("skipped repeated rows: %d", repeats)
	}
	if a, b, found := lookalikes(tracks); found {
		note("ids %q and %q count as different entities", shorten(a), shorten(b))
	}
	if math.IsInf(shortest, 1) {
		note("no id has more than one row, so nothing moves")
	} else if shortest >= 1 && t.assumesSeconds() {
		note("rows are %g s or more apart; if the time is not in seconds, pass --time-unit or --fps", shortest)
	}
	if fast, jumps, steps := countSteps(tracks); 10*fast > steps {
		note("%d of %d steps are faster than %d m/s, and %d count as teleports; if the units are wrong, pass --scale or --time-unit",
			fast, steps, teleportSpeed, jumps)
	}
	return notes
}

func countSteps(tracks []Track) (fast, jumps, steps int) {
	for _, track := range tracks {
		for i := 1; i < track.Len(); i++ {
			if steps++; track.speedTo(i) > teleportSpeed {
				fast++
			}
			if track.jumpsTo(i) {
				jumps++
			}
		}
	}
	return fast, jumps, steps
}

// lookalikes finds two ids that differ only in letter case or in how a number is spelled.
func lookalikes(tracks []Track) (a, b string, found bool) {
	seen := map[string]string{}
	for _, track := range tracks {
		key := strings.ToLower(track.ID)
		if number, _, ok := parseNumber(key); ok && math.Abs(number) < 1<<53 {
			key = strconv.FormatFloat(number, 'g', -1, 64)
		}
		if other, found := seen[key]; found {
			return other, track.ID, true
		}
		seen[key] = track.ID
	}
	return "", "", false
}
