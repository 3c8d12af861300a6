package trace

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxMagnitude admits Unix time in seconds.
	maxMagnitude = 1e11
	maxTracks    = 1_000_000
)

var spreadsheetError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?]|#+)$`)

// table collects the rows below a header.
type table struct {
	*header
	columns columns
	bodies  map[string]*body
	// settled is set once the units are known, at the first row of data.
	settled bool
	row     []float64

	spellings spellings
	// stamped is set if the times are timestamps, and unreadDate is the date that they all have.
	stamped    bool
	unreadDate string
	// period is that of the last timestamp, and firstTime the value of the first.
	period, firstTime float64
	// These rows were skipped.
	remarks, unplaced skipped
}

// A body is the rows of one id.
type body struct {
	rows
	// lacks has a bit for each of the columns' values that it never has, such as the height of a player beside a ball.
	lacks uint
}

type skipped struct{ count, firstLine int }

func (s *skipped) add(line int) { s.count, s.firstLine = s.count+1, cmp.Or(s.firstLine, line) }

func (t *table) add(line int, cells []string) error {
	if len(cells) == 0 {
		return nil
	}
	err := t.addData(line, cells)
	switch {
	case err == nil:
	case t.repeatsHeader(cells): // as files that are joined end to end do
	case !t.settled && t.columns.adoptUnits(cells):
	case isRemark(cells):
		t.remarks.add(line)
	default:
		return err
	}
	return nil
}

func (t *table) repeatsHeader(cells []string) bool {
	return slices.EqualFunc(cells, t.written, func(cell string, h heading) bool {
		return lettersAndDigits(strings.ToLower(cell)) == lettersAndDigits(h.text)
	})
}

// isRemark reports whether a row that holds no data is a comment, a title or a rule, and not a damaged row.
func isRemark(cells []string) bool {
	if strings.Trim(strings.Join(cells, ""), "-=_ ") == "" {
		return true
	}
	first, _ := utf8.DecodeRuneInString(cells[0])
	if first == '#' {
		return len(cells) == 1 || !looksLikeData(cells) && !spreadsheetError.MatchString(cells[0])
	}
	isText := unicode.IsLetter(first) || !strings.ContainsFunc(cells[0], unicode.IsDigit)
	return len(cells) == 1 && isText && !strings.ContainsFunc(separators, func(r rune) bool {
		return looksLikeData((&splitter{separator: r}).split(cells[0]))
	})
}

// of returns a column's cell in a row, or "".
func (c *column) of(cells []string) string {
	if c.heading == nil || c.cell >= len(cells) {
		return ""
	}
	return cells[c.cell]
}

func isMissing(cell string) bool {
	return cell == "" || cell[0] > '9' && slices.Contains([]string{"na", "n/a", "nan", "null", "none"}, strings.ToLower(cell))
}

func (t *table) addData(line int, cells []string) (err error) {
	if t.widths != nil {
		if cells, err = t.spread(line, cells); err != nil {
			return err
		}
	}
	if len(cells) > len(t.headings) {
		return errorAt(line, "%d values under %d headings; name every column, and quote values that contain %q",
			len(cells), len(t.headings), t.separator)
	}
	time, err := t.parseTime(line, t.columns.time.of(cells))
	if err != nil {
		return err
	}
	t.row = append(t.row[:0], time, float64(line))
	var lacks uint
	for i := range t.columns.values {
		var value float64
		if c := &t.columns.values[i]; isMissing(c.of(cells)) {
			lacks |= 1 << i
		} else if value, err = t.parseValue(line, c, c.of(cells)); err != nil {
			return err
		}
		t.row = append(t.row, value)
	}
	if lacks&0b111 == 0b111 { // a tracker has lost sight of it
		t.unplaced.add(line)
		return nil
	}
	if err := t.checkRotation(line, lacks); err != nil {
		return err
	}
	return t.keep(line, t.columns.id.of(cells), lacks)
}

func (t *table) parseTime(line int, cell string) (float64, error) {
	c := &t.columns.time
	value, _, ok := parseNumber(cell)
	stamped, date := !ok, ""
	if stamped {
		var stamp timestamp
		stamp, ok = parseTimestamp(cell)
		value, date, t.period = stamp.seconds, stamp.unreadDate, stamp.period
	}
	if cell == "" {
		return 0, errNoValue(line, c)
	} else if !ok {
		return 0, errorAt(line, "%s is %q, which is neither a number nor a time such as 2024-05-17 14:30:00.25", c.label(), shorten(cell))
	}
	if !t.settled {
		if err := t.settleUnits(&t.columns); err != nil {
			return 0, err
		}
		if !c.stated && !stamped {
			c.in = unixUnit(value)
		}
		t.settled, t.stamped, t.unreadDate, t.firstTime = true, stamped, date, value
	}
	switch {
	case stamped != t.stamped:
		return 0, errorAt(line, "%s is %q, so the column has both numbers and timestamps", c.label(), shorten(cell))
	case date != t.unreadDate:
		return 0, errorAt(line, "the date of %q could begin with the day or the month; write dates as 2024-05-17", shorten(cell))
	case stamped && t.period == day: // a trace is shorter than half a day, so this finds the side of midnight
		return value - day*math.Round((value-t.firstTime)/day), nil
	case stamped && value < maxMagnitude:
		return value, nil
	}
	return t.parseValue(line, c, cell)
}

func (t *table) parseValue(line int, c *column, cell string) (float64, error) {
	value, how, ok := parseNumber(cell)
	switch value = c.in.convert(value); {
	case !ok:
		return 0, errorAt(line, "%s is %q, which is not a finite number", c.label(), shorten(cell))
	case !(math.Abs(value) <= maxMagnitude) && c == &t.columns.time:
		return 0, errorAt(line, "%s is %s, too large for %s; pass --time-unit", c.label(), shorten(cell), c.in.name)
	case !(math.Abs(value) <= maxMagnitude):
		return 0, errorAt(line, "%s is %s, beyond the limit of %g", c.label(), shorten(cell), maxMagnitude)
	}
	t.spellings.add(how, line, cell)
	return value, nil
}

func errNoValue(line int, c *column) error {
	return errorAt(line, "no value for %s; fill it in or remove the row", c.label())
}

func (t *table) checkRotation(line int, lacks uint) error {
	q := t.row[atRotation:]
	if len(q) != 4 {
		return nil
	}
	if lacks>>3 == 0b1111 {
		q[3] = 1
	}
	if length := math.Sqrt(q[0]*q[0] + q[1]*q[1] + q[2]*q[2] + q[3]*q[3]); math.Abs(length-1) > 0.1 {
		return errorAt(line, "the quaternion has length %.3g, but a rotation has length 1; name other columns with --rotation, or none", length)
	}
	return nil
}

func (t *table) keep(line int, id string, lacks uint) error {
	if t.columns.id.heading == nil {
		id = "0"
	} else if id == "" {
		return errNoValue(line, &t.columns.id)
	}
	b := t.bodies[id]
	if b == nil {
		if len(t.bodies) == maxTracks {
			return errorAt(line, "%s has over a million values, which is the limit; name another column with --id", t.columns.id.label())
		}
		b = &body{lacks: lacks}
		t.bodies[strings.Clone(id)] = b
	}
	for i := range t.columns.values {
		// A body has an x and one more axis, and the same values in every row.
		needed := i == 0 || i < 3 && lacks&0b110 == 0b110 || b.lacks>>i&1 == 0
		if c := &t.columns.values[i]; lacks>>i&1 == 1 && needed && c.heading != nil {
			return errNoValue(line, c)
		} else if (b.lacks&^lacks)>>i&1 == 1 {
			return errNoValue(int(b.at(0)[atLine]), c)
		}
	}
	// Spreadsheets save a time as 59:59.9. Rows may come in any order, so their hours cannot be told from that.
	if t.period == hour && b.count > 0 && b.time(b.count-1) < hour && b.time(b.count-1)-t.row[atTime] > hour-60 {
		return errorAt(line, "%s starts again at the hour; save it with its hours, as in 14:59:59.9", t.columns.time.label())
	}
	b.add(t.row)
	return nil
}
