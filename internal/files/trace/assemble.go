package trace

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"sort"
)

// assemble sorts the rows into tracks, and settles what only the whole file can show.
func (t *table) assemble() (*Trace, error) {
	if len(t.bodies) == 0 {
		return nil, errorAt(t.line, "no rows with a position follow the header")
	}
	trace := &Trace{Rotation: t.columns.rotation(), Start: math.Inf(1), End: math.Inf(-1)}
	repeats := 0
	for _, id := range slices.SortedFunc(maps.Keys(t.bodies), compareIDs) {
		r := &t.bodies[id].rows
		repeats += r.count
		if err := t.sortRows(id, r); err != nil {
			return nil, err
		}
		repeats -= r.count
		track := Track{ID: id, rows: r}
		trace.Tracks = append(trace.Tracks, track)
		trace.Start, trace.End = min(trace.Start, track.Start()), max(trace.End, track.End())
	}
	if trace.Start == trace.End {
		return nil, errors.New("every row has the same time, so there is no motion to replay")
	}
	up, err := t.upAxis(trace.Tracks)
	shortest := shortestStep(trace.Tracks)
	if err := cmp.Or(err, t.checkSteps(shortest)); err != nil {
		return nil, err
	}
	slices.SortStableFunc(trace.Tracks, func(a, b Track) int { return cmp.Compare(a.Start(), b.Start()) })
	yawSize := 1.0
	if trace.Rotation == Yaw && !t.columns.values[3].stated && turnsInDegrees(trace.Tracks) {
		t.columns.values[3].in, yawSize = degrees, degrees.size
	}
	for _, track := range trace.Tracks {
		for i := range track.Len() {
			reorient(track.rows.at(i), up, yawSize)
		}
	}
	trace.Reading, trace.Notes = t.reading(up), t.notes(trace.Tracks, repeats, shortest)
	return trace, nil
}

// compareIDs puts 9 before 10.
func compareIDs(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

// sortRows also drops those that are repeated.
func (t *table) sortRows(id string, r *rows) error {
	sort.Sort(r)
	kept := 1
	for i := 1; i < r.count; i++ {
		a, b := r.at(kept-1), r.at(i)
		if a[atTime] != b[atTime] {
			copy(r.at(kept), b)
			kept++
		} else if !slices.Equal(a[atX:], b[atX:]) {
			return t.errTwoPlaces(id, int(min(a[atLine], b[atLine])), int(max(a[atLine], b[atLine])))
		}
	}
	r.truncate(kept)
	return nil
}

func (t *table) errTwoPlaces(id string, first, second int) error {
	advice := "remove one, or save the time with more digits"
	if counters := t.named(frameNames); counters != nil && t.layout.FPS == 0 {
		advice = "pass --fps to go by " + quoted(counters[:1])
	}
	if others := t.unused(&t.columns); len(others) > 0 {
		advice += "; or if one of " + quoted(others) + " tells bodies apart, name it with --id"
	}
	if t.columns.id.heading == nil {
		return errorAt(second, "it has the same time as line %d, but another position or rotation; %s", first, advice)
	}
	return errorAt(second, "%s %q has the same time as on line %d, but another position or rotation; %s",
		t.columns.id.label(), shorten(id), first, advice)
}

// upAxis returns the flag's, or else the axis that most rows lack, or else y. Only a height may be lacking in some bodies.
func (t *table) upAxis(tracks []Track) (int, error) {
	var total int
	var lacking [3]skipped
	for _, track := range tracks {
		total += track.Len()
		for axis := range lacking {
			if t.bodies[track.ID].lacks>>axis&1 == 1 {
				lacking[axis].add(int(track.rows.at(0)[atLine]))
				lacking[axis].count += track.Len() - 1
			}
		}
	}
	up := 1
	if t.layout.Up != "" {
		up = axisOf(t.layout.Up)
	} else if 2*lacking[2].count >= total {
		up = 2
	}
	for axis, rows := range lacking {
		if rows.count > 0 && rows.count < total && axis != up {
			return 0, errorAt(rows.firstLine, "no value for %s; fill it in, or pass --up %c if it is a height that this body lacks",
				t.columns.values[axis].label(), axisNames[axis])
		}
	}
	return up, nil
}

// checkSteps refuses a column that was taken by its name, if the rows show that to be a mistake.
func (t *table) checkSteps(shortest float64) error {
	// Nobody records motion so seldom, and milliseconds seldom come more often.
	const doubtfulSeconds = 4
	switch c := &t.columns; {
	case math.IsInf(shortest, 1) && t.layout.ID == "" && c.id.name != "id":
		return errorAt(t.line, "no two rows have the same %q; name another column with --id, or none", c.id.label())
	case shortest >= doubtfulSeconds && !math.IsInf(shortest, 1) && t.assumesSeconds() && c.time.name != "t":
		return errorAt(t.line, "column %q has no unit, and rises by %s or more from row to row; "+
			"pass --time-unit s, ms, us or ns, or --fps if it counts frames", c.time.label(), decimal(shortest))
	}
	return nil
}

func (t *table) assumesSeconds() bool {
	return !t.stamped && !t.columns.time.stated && t.columns.time.in == seconds
}

func shortestStep(tracks []Track) float64 {
	shortest := math.Inf(1)
	for _, track := range tracks {
		for i := 1; i < track.Len(); i++ {
			shortest = min(shortest, track.rows.time(i)-track.rows.time(i-1))
		}
	}
	return shortest
}

// turnsInDegrees cannot go by size alone, since radians may count whole turns. The signs are staying within 360 while
// wrapping there, or while often leaping more than a turn between rows.
func turnsInDegrees(tracks []Track) bool {
	var steps, leaps int
	var widest float64
	for _, track := range tracks {
		for i := 1; i < track.Len(); i++ {
			yaw := track.rows.at(i)[atRotation]
			if math.Abs(yaw) > 360 {
				return false
			}
			step := math.Abs(yaw - track.rows.at(i - 1)[atRotation])
			if step > 0 {
				steps++
			}
			if step > 2*math.Pi+0.1 {
				leaps++
			}
			widest = max(widest, step)
		}
	}
	return widest > 300 || 20*leaps > steps
}

// reorient swaps an axis with y. That mirrors the world, so a quaternion turns the other way.
func reorient(row []float64, up int, yawSize float64) {
	row[atX+up], row[atY] = row[atY], row[atX+up]
	switch turn := row[atRotation:]; {
	case len(turn) == 1:
		turn[0] *= yawSize
	case len(turn) == 4 && up != 1:
		turn[up], turn[1] = turn[1], turn[up]
		turn[0], turn[1], turn[2] = -turn[0], -turn[1], -turn[2]
	}
}
