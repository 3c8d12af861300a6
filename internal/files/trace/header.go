package trace

import (
	"encoding/csv"
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

type column int

const (
	colT column = iota
	colID
	colX
	colY
	colZ
	colYaw
	colQX
	colQY
	colQZ
	colQW
	columnCount
)

var (
	columnNames = [columnCount]string{"t", "id", "x", "y", "z", "yaw", "qx", "qy", "qz", "qw"}
	aliases     = map[string]column{"time": colT, "timestamp": colT, "entity": colID}

	timeUnits   = map[string]float64{"s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
	lengthUnits = map[string]float64{"m": 1, "metres": 1, "meters": 1, "cm": 1e-2, "mm": 1e-3, "ft": 0.3048}
	angleUnits  = map[string]float64{"rad": 1, "radians": 1, "deg": degree, "degrees": degree, "°": degree}
	units       = [columnCount]map[string]float64{
		colT: timeUnits, colX: lengthUnits, colY: lengthUnits, colZ: lengthUnits, colYaw: angleUnits,
	}

	// A heading is a name and perhaps a unit: "x", "x (cm)", "x[cm]", "x_cm".
	headingPattern = regexp.MustCompile(`^([a-z]+)(?:[ _]*[(\[](.+)[)\]]|[ _]+(.+))?$`)
	separatorHint  = regexp.MustCompile(`(?i)^"?sep=([^"])`)
)

const (
	degree         = math.Pi / 180
	separators     = ",;\t| "
	maxHeaderLines = 1000
	expectedHeader = "a trace has the columns t,id,x,y,z, then optionally yaw or qx,qy,qz,qw"
)

func columnsOf(rotation Rotation) []column {
	columns := []column{colT, colID, colX, colY, colZ}
	switch rotation {
	case Yaw:
		return append(columns, colYaw)
	case Quaternion:
		return append(columns, colQX, colQY, colQZ, colQW)
	}
	return columns
}

// heading is a header cell that names one of our columns.
type heading struct {
	cell    int
	unit    string
	isAlias bool
}

// header is a line that may name the columns.
type header struct {
	line      int
	separator rune
	cells     []string
	headings  [columnCount][]heading // after resolve, exactly one for each column in use
	rotation  Rotation
}

// findHeader returns the first line that names the columns, and the text after it.
func findHeader(text string) (*header, string, error) {
	best, candidates, firstData := &header{}, separators, 0
	for line := 1; text != "" && line <= maxHeaderLines; line++ {
		var row string
		row, text, _ = strings.Cut(text, "\n")
		if hint := separatorHint.FindStringSubmatch(row); hint != nil {
			candidates = hint[1] + separators
			continue
		}
		for _, separator := range candidates {
			// Logging tools often write the header as a comment.
			h := newHeader(line, separator, splitLine(strings.TrimPrefix(row, "#"), separator))
			if h.required() > best.required() {
				best = h
			}
			if firstData == 0 && looksLikeData(h.cells) {
				firstData = line
			}
		}
		if best.required() == len(columnsOf(NoRotation)) {
			break
		}
	}
	switch {
	case firstData != 0 && (best.required() < 2 || firstData < best.line):
		return nil, "", errorAt(firstData, "data with no header row above it; %s", expectedHeader)
	case best.required() == 0:
		return nil, "", errors.New("found no header row; " + expectedHeader)
	}
	return best, text, best.resolve()
}

func newHeader(line int, separator rune, cells []string) *header {
	h := &header{line: line, separator: separator, cells: cells}
	for i, cell := range cells {
		match := headingPattern.FindStringSubmatch(strings.ToLower(cell))
		if match == nil {
			continue
		}
		name, bracketed, suffix := match[1], match[2], match[3]
		c, isAlias := aliases[name]
		if !isAlias {
			c = column(slices.Index(columnNames[:], name))
		}
		// A suffix that is no unit, as in x_velocity, makes another column.
		if c >= 0 && (suffix == "" || units[c][suffix] != 0 || c == colID && suffix == "id") {
			h.headings[c] = append(h.headings[c], heading{cell: i, unit: bracketed + suffix, isAlias: isAlias})
		}
	}
	return h
}

// required counts how many of the columns that every trace needs the line names.
func (h *header) required() int { return len(columnsOf(NoRotation)) - len(h.missing(NoRotation)) }

func (h *header) missing(rotation Rotation) (names []string) {
	for _, c := range columnsOf(rotation) {
		if len(h.headings[c]) == 0 {
			names = append(names, columnNames[c])
		}
	}
	return names
}

// resolve settles the kind of rotation and the one cell that holds each column.
func (h *header) resolve() error {
	switch {
	case len(slices.Concat(h.headings[colQX:]...)) > 0:
		h.rotation = Quaternion
	case len(h.headings[colYaw]) > 0:
		h.rotation = Yaw
	}
	if names := h.missing(h.rotation); names != nil {
		return errorAt(h.line, "the header lacks %s; %s", strings.Join(names, ", "), expectedHeader)
	}
	for _, c := range columnsOf(h.rotation) {
		found := h.headings[c]
		if slices.ContainsFunc(found, func(g heading) bool { return !g.isAlias }) {
			found = slices.DeleteFunc(found, func(g heading) bool { return g.isAlias })
		}
		if len(found) > 1 {
			return errorAt(h.line, "columns %d and %d could both be %s; rename or remove one",
				found[0].cell+1, found[1].cell+1, columnNames[c])
		}
		h.headings[c] = found
		if h.scale(c) == 0 {
			return errorAt(h.line, "column %q has an unknown unit; use seconds, metres and radians", h.cells[h.cell(c)])
		}
	}
	return nil
}

func (h *header) cell(c column) int { return h.headings[c][0].cell }

func (h *header) unit(c column) string { return h.headings[c][0].unit }

// scale returns the factor from a column's unit to seconds, metres or radians, or 0 if the unit is unknown.
func (h *header) scale(c column) float64 {
	if h.unit(c) == "" || units[c] == nil {
		return 1
	}
	return units[c][h.unit(c)]
}

// adoptUnits reports whether the cells are a row of units below the header, and if so applies them.
func (h *header) adoptUnits(cells []string) bool {
	var found [columnCount]string
	for _, c := range columnsOf(h.rotation) {
		if units[c] == nil || h.cell(c) >= len(cells) {
			continue
		}
		unit := strings.Trim(strings.ToLower(cells[h.cell(c)]), "()[]-")
		if unit != "" && (units[c][unit] == 0 || h.unit(c) != "" && units[c][unit] != h.scale(c)) {
			return false
		}
		found[c] = unit
	}
	for c, unit := range found {
		if unit != "" {
			h.headings[c][0].unit = unit
		}
	}
	return found != [columnCount]string{}
}

// unused returns the names of the columns that the trace does not read.
func (h *header) unused() []string {
	names := slices.Clone(h.cells)
	for _, c := range columnsOf(h.rotation) {
		names[h.cell(c)] = ""
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func newCSV(text string, separator rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma = separator
	r.FieldsPerRecord = -1
	r.TrimLeadingSpace = separator != '\t' // trimming tabs would swallow empty cells
	r.ReuseRecord = true
	return r
}

// splitLine splits one line, forgiving stray quotes.
func splitLine(line string, separator rune) []string {
	r := newCSV(line, separator)
	r.LazyQuotes = true
	cells, _ := r.Read() // an empty line has no cells
	return tidy(cells)
}

// tidy trims each cell and drops the empty ones at the end.
func tidy(cells []string) []string {
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// looksLikeData reports whether a row has the shape of a time, an id and a position, and not that of a title.
func looksLikeData(cells []string) bool {
	numbers := 0
	for _, cell := range cells {
		if _, _, ok := parseNumber(cell); ok {
			numbers++
		}
	}
	return numbers >= 4 && len(cells) >= 5 && 2*numbers > len(cells)
}

// shorten keeps a quoted cell from flooding a message.
func shorten(cell string) string {
	if utf8.RuneCountInString(cell) <= 40 {
		return cell
	}
	return string([]rune(cell)[:40]) + "…"
}
