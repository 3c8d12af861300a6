package trace

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// assemble sorts the rows into tracks, and checks what only the whole file can show.
func (t *table) assemble() (*Trace, error) {
	if len(t.rows) == 0 {
		return nil, errorAt(t.line, "no rows of data follow the header")
	}
	trace := &Trace{Rotation: t.rotation, Start: math.Inf(1), End: math.Inf(-1)}
	repeats := 0
	for _, id := range slices.SortedFunc(maps.Keys(t.rows), compareIDs) {
		track, err := newTrack(id, t.rows[id])
		if err != nil {
			return nil, err
		}
		repeats += len(t.rows[id]) - len(track.Rows)
		trace.Tracks = append(trace.Tracks, track)
		trace.Start, trace.End = min(trace.Start, track.Start()), max(trace.End, track.End())
	}
	slices.SortStableFunc(trace.Tracks, func(a, b Track) int { return cmp.Compare(a.Start(), b.Start()) })
	if trace.Start == trace.End {
		return nil, errors.New("every row has the same t, so there is no motion to replay")
	}
	if t.rotation == Yaw && t.unit(colYaw) == "" {
		if err := checkRadians(trace.Tracks); err != nil {
			return nil, err
		}
	}
	trace.Notes = t.notes(trace.Tracks, repeats)
	return trace, nil
}

// compareIDs puts 9 before 10.
func compareIDs(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }

func newTrack(id string, rows []Row) (Track, error) {
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(a.Time, b.Time) })
	for i := 1; i < len(rows); i++ {
		if a, b := rows[i-1], rows[i]; a.Time == b.Time && a.Pose != b.Pose {
			return Track{}, errorAt(b.line, "id %q at t=%s differs from line %d; remove one, or save t with more digits",
				shorten(id), decimal(b.Time), a.line)
		}
	}
	return Track{ID: id, Rows: slices.CompactFunc(rows, func(a, b Row) bool { return a.Time == b.Time })}, nil
}

// checkRadians refuses yaw that behaves like degrees. Size alone proves nothing, since radians may count whole turns:
// the signs are staying within 360 while wrapping there, or while often leaping more than a turn between rows.
func checkRadians(tracks []Track) error {
	var steps, leaps int
	var widest float64
	var example Row
	for _, track := range tracks {
		for i := 1; i < len(track.Rows); i++ {
			row := track.Rows[i]
			if math.Abs(row.Yaw) > 360 {
				return nil
			}
			step := math.Abs(row.Yaw - track.Rows[i-1].Yaw)
			if step > 0 {
				steps++
			}
			if step > 2*math.Pi+0.1 {
				leaps++
			}
			if step > widest {
				widest, example = step, row
			}
		}
	}
	if widest > 300 || 20*leaps > steps {
		return errorAt(example.line, `yaw changes by %.4g in one step, which looks like degrees; `+
			`name the column "yaw (deg)" or "yaw (rad)"`, widest)
	}
	return nil
}

func (t *table) notes(tracks []Track, repeats int) (notes []string) {
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	if names := t.unused(); len(names) > 0 {
		note("ignored columns: %s", strings.Join(names, ", "))
	}
	if len(t.textLines) > 0 {
		note("skipped rows of text: %d, the first on line %d", len(t.textLines), t.textLines[0])
	}
	if repeats > 0 {
		note("skipped repeated rows: %d", repeats)
	}
	if a, b, found := lookalikes(tracks); found {
		note("ids %q and %q count as different entities", shorten(a), shorten(b))
	}
	if step := shortestStep(tracks); math.IsInf(step, 1) {
		note("no id has more than one row, so nothing moves")
	} else if step >= 1 && t.unit(colT) == "" {
		note(`rows are %g s or more apart; if t is not in seconds, name its unit, as in "t (ms)"`, step)
	}
	return notes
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

func shortestStep(tracks []Track) float64 {
	shortest := math.Inf(1)
	for _, track := range tracks {
		for i := 1; i < len(track.Rows); i++ {
			shortest = min(shortest, track.Rows[i].Time-track.Rows[i-1].Time)
		}
	}
	return shortest
}
