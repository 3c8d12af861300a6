package trace

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/afterimage/afterimage/geom"
)

// maxMagnitude admits Unix time in seconds, but not in milliseconds.
const maxMagnitude = 1e11

var spreadsheetError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?]|#+)$`)

// Open reads the trace in a file, as [Read] does.
func Open(path string) (*Trace, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	trace, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return trace, nil
}

// Read reads a trace as programs and spreadsheets save it: plain or gzipped, in any common encoding, with any common
// separator and decimal mark, columns and rows in any order, and titles, blank rows and extra columns among them.
// A heading may give a unit, as in "t (ms)" or "yaw_deg". What is unreadable or ambiguous is an error naming the line.
func Read(r io.Reader) (*Trace, error) {
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("the file is empty; " + expectedHeader)
	}
	h, body, err := findHeader(text)
	if err != nil {
		return nil, err
	}
	t := &table{header: h, columns: columnsOf(h.rotation), rows: map[string][]Row{}}
	if err := t.readRows(body); err != nil {
		return nil, err
	}
	if err := t.spellings.check(h.separator); err != nil {
		return nil, err
	}
	return t.assemble()
}

func errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", line, fmt.Sprintf(format, args...))
}

// table collects the rows below a header.
type table struct {
	*header
	columns   []column
	rows      map[string][]Row // by id
	spellings spellings
	textLines []int
}

func (t *table) readRows(body string) error {
	r := newCSV(body, t.separator)
	for {
		start := r.InputOffset()
		cells, err := r.Read()
		var line int
		var bad *csv.ParseError
		switch {
		case err == nil:
			line, _ = r.FieldPos(0)
		case !errors.As(err, &bad):
			return nil // a string has no other failure than its end
		case bad.StartLine == bad.Line && errors.Is(err, csv.ErrBareQuote):
			// Forgiving quotes in the whole file would let one that is never closed swallow the rows after it.
			line, cells = bad.Line, splitLine(body[start:r.InputOffset()], t.separator)
		default:
			return errorAt(t.line+bad.StartLine, "a quote is not closed, or text follows the closing quote")
		}
		if err := t.add(t.line+line, tidy(cells)); err != nil {
			return err
		}
	}
}

func (t *table) add(line int, cells []string) error {
	if len(cells) == 0 {
		return nil
	}
	row, err := t.parse(line, cells)
	switch {
	case err == nil:
		id := cells[t.cell(colID)]
		t.rows[id] = append(t.rows[id], row)
	case slices.EqualFunc(cells, t.cells, strings.EqualFold): // files joined end to end repeat the header
	case len(t.rows) == 0 && t.adoptUnits(cells):
	case isRemark(cells):
		t.textLines = append(t.textLines, line)
	default:
		return err
	}
	return nil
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
	return len(cells) == 1 && isText &&
		!strings.ContainsFunc(separators, func(r rune) bool { return looksLikeData(splitLine(cells[0], r)) })
}

func (t *table) parse(line int, cells []string) (Row, error) {
	if len(cells) > len(t.cells) {
		return Row{}, errorAt(line, "%d values under %d headings; name every column, and quote values that contain %q",
			len(cells), len(t.cells), t.separator)
	}
	var v [columnCount]float64
	for _, c := range t.columns {
		if t.cell(c) >= len(cells) || cells[t.cell(c)] == "" {
			return Row{}, errorAt(line, "no value for %s; fill it in or remove the row", columnNames[c])
		}
		if c == colID {
			continue
		}
		var err error
		if v[c], err = t.number(line, c, cells[t.cell(c)]); err != nil {
			return Row{}, err
		}
	}
	row := Row{Time: v[colT], Pose: Pose{X: v[colX], Y: v[colY], Z: v[colZ], Yaw: v[colYaw]}, line: line}
	if t.rotation == Quaternion {
		q := geom.Quat{X: float32(v[colQX]), Y: float32(v[colQY]), Z: float32(v[colQZ]), W: float32(v[colQW])}
		if length := math.Sqrt(float64(q.Dot(q))); math.Abs(length-1) > 0.1 {
			return Row{}, errorAt(line, "qx,qy,qz,qw has length %.3g, but a rotation has length 1", length)
		}
		row.Quat = q.Normalize()
	}
	return row, nil
}

func (t *table) number(line int, c column, cell string) (float64, error) {
	value, how, ok := parseNumber(cell)
	value *= t.scale(c)
	switch {
	case !ok && c == colT:
		return 0, errorAt(line, "t is %q, which is not a number of seconds", shorten(cell))
	case !ok:
		return 0, errorAt(line, "%s is %q, which is not a finite number", columnNames[c], shorten(cell))
	case math.Abs(value) > maxMagnitude && c == colT:
		return 0, errorAt(line, `t is %s, too large for seconds; name the unit in the header, as in "t (ms)"`, shorten(cell))
	case math.Abs(value) > maxMagnitude:
		return 0, errorAt(line, "%s is %s, beyond the limit of %g", columnNames[c], shorten(cell), maxMagnitude)
	}
	t.spellings.add(how, line, cell)
	return value, nil
}
