package trace

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	separators = ",;\t| "
	// The header is looked for within this many lines and bytes.
	maxHeaderLines, maxHeaderBytes = 1000, 1 << 20
	expectedHeader                 = "a trace has a header row, such as t,id,x,y,z"
)

var separatorHint = regexp.MustCompile(`(?i)^"?sep=([^"])`)

// A header is a line that may name the columns. In a file that has none, it is the line before the first row, and
// its headings are numbers.
type header struct {
	splitter
	layout   *Layout
	line     int
	headings []heading
	// written has the headings as the file does. If its cells hold vectors, widths has the count of each one's axes.
	written []heading
	widths  []int
}

func newHeader(layout *Layout, line int, text string, separator rune) *header {
	h := &header{splitter: splitter{separator: separator}, layout: layout, line: line}
	// Logging tools often write the header as a comment.
	for i, cell := range h.split(strings.TrimLeft(text, "#%")) {
		h.headings = append(h.headings, parseHeading(i, cell))
	}
	h.written = h.headings
	return h
}

// findHeader leaves the text at the line after the header. That is the last line before the data that names the most
// of a position and a time, since a title may name them too.
func findHeader(text *lines, layout *Layout) (*header, error) {
	var (
		top        []string
		found      *header
		x          column
		most, size int
	)
	candidates := separators
	for len(top) < maxHeaderLines && size < maxHeaderBytes {
		line, ok := text.next()
		if !ok {
			break
		}
		top, size = append(top, line), size+len(line)
		if hint := separatorHint.FindStringSubmatch(line); hint != nil {
			candidates = hint[1] + separators
		} else if found != nil && isNumber(x.of(found.split(line))) {
			break
		}
		for _, separator := range candidates {
			h := newHeader(layout, len(top), line, separator)
			if at, score := h.score(); score > most || score == most && found != nil && found.line < h.line {
				found, x, most = h, at, score
			}
		}
	}
	if text.err != nil {
		return nil, text.err
	}
	if found == nil {
		found = headerOfVectors(top, candidates, layout)
	}
	first := firstRow(top, candidates, layout)
	switch {
	case found == nil && first == nil && strings.TrimSpace(strings.Join(top, "")) == "":
		return nil, errors.New("the file is empty; " + expectedHeader)
	case found == nil && first == nil:
		if found = widestLine(top, layout); found == nil {
			return nil, errors.New("found neither a header nor a row of numbers; " + expectedHeader)
		}
	case found == nil:
		found = first.headerAbove(top)
	case first != nil && first.line < found.line && first.separator == found.separator && len(first.headings) == len(found.headings):
		return nil, errorAt(first.line, "data with no header row above it; %s", expectedHeader)
	}
	text.ahead, text.number = top[found.line:], found.line
	return found, nil
}

// score is 0 for a line that names no position, and otherwise counts what it names.
func (h *header) score() (x column, score int) {
	if given := h.layout.Position; len(given) > 0 && !isNumber(given[0]) {
		x.heading, _ = h.lookUp("--position", given[0]) // most lines are not the header
	} else if vectors := h.positions(); len(vectors) > 0 {
		x.heading = vectors[0].axes[0]
	}
	if x.heading == nil {
		return x, 0
	}
	return x, 1 + min(len(h.named(timeNames))+len(h.named(frameNames)), 1)
}

// firstRow returns the first line that looks like data, as if it were a header.
func firstRow(top []string, candidates string, layout *Layout) *header {
	for i, line := range top {
		var row *header
		for _, separator := range candidates {
			s := splitter{separator: separator}
			// A decimal comma would cut a row into more cells than its separator does, but not into numbers alone.
			if looksLikeData(s.split(line)) && !strings.HasPrefix(line, "#") && (row == nil || row.separator == ',' && separator != ' ') {
				row = newHeader(layout, i+1, line, separator)
			}
		}
		if row != nil {
			return row
		}
	}
	return nil
}

// widestLine is the likely header of a file whose rows are not numbers. It is nil if no line has two cells.
func widestLine(top []string, layout *Layout) (widest *header) {
	for i, line := range top {
		for _, separator := range strings.TrimSuffix(separators, " ") {
			if h := newHeader(layout, i+1, line, separator); len(h.headings) > 1 && (widest == nil || len(h.headings) > len(widest.headings)) {
				widest = h
			}
		}
	}
	return widest
}

// headerAbove returns the nearest line above this row that has as many cells and is no row of units, or else numbers
// the columns.
func (h *header) headerAbove(top []string) *header {
	isUnit := func(g heading) bool { return lengthUnits.find(strings.Trim(g.text, "()[]")).name != "" }
	for i, line := range slices.Backward(top[:h.line-1]) {
		above := newHeader(h.layout, i+1, line, h.separator)
		if len(above.headings) >= len(h.headings) && !slices.ContainsFunc(above.headings, isUnit) && lettersAndDigits(line) != "" {
			return above
		}
	}
	for i := range h.headings {
		h.headings[i] = heading{cell: i}
	}
	h.line--
	return h
}

// looksLikeData reports whether a row has the shape of a time and a position, and not that of a title.
func looksLikeData(cells []string) bool {
	numbers := 0
	for _, cell := range cells {
		if isNumber(cell) || timestampPattern.MatchString(cell) {
			numbers++
		}
	}
	return numbers >= 3 && (numbers >= 4 || 2*numbers > len(cells))
}

// label is how a report calls a column.
func (h *heading) label() string {
	return cmp.Or(shorten(h.text), "column "+strconv.Itoa(h.cell+1))
}

// quoted lists headings for a message.
func quoted(headings []heading) string {
	const most = 40
	var names []string
	for _, h := range headings[:min(len(headings), most)] {
		names = append(names, strconv.Quote(h.label()))
	}
	if len(headings) > most {
		names = append(names, fmt.Sprintf("and %d more", len(headings)-most))
	}
	return strings.Join(names, ", ")
}

// shorten keeps a quoted cell from flooding a message.
func shorten(cell string) string {
	if utf8.RuneCountInString(cell) <= 40 {
		return cell
	}
	return string([]rune(cell)[:40]) + "…"
}
