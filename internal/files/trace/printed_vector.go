package trace

import (
	"regexp"
	"slices"
	"strings"
)

// Engines print a vector as one value, "(1, 2, 3)", and a log may or may not quote it. Such a column is read as one
// column for each axis.

var printedVector = regexp.MustCompile(`[(\[] *(?:[-+]?\d[-+.\deE]*, *){1,7}[-+]?\d[-+.\deE]* *[)\]]`)

// axisMark stands between the axes while a line is split. No line has one of its own.
const axisMark = "\x00"

// markAxes takes out of each vector whatever could separate cells.
func markAxes(line string) string {
	return printedVector.ReplaceAllStringFunc(line, func(text string) string {
		text = strings.TrimSpace(text[1 : len(text)-1])
		if !strings.Contains(text, ", ") {
			return strings.ReplaceAll(text, ",", axisMark)
		}
		// Any other comma is a decimal one.
		return strings.NewReplacer(", ", axisMark, ",", ".", " ", "").Replace(text)
	})
}

// headerOfVectors returns the header above the first row that has a vector in a cell, or nil.
func headerOfVectors(top []string, candidates string, layout *Layout) *header {
	first := slices.IndexFunc(top, printedVector.MatchString)
	for i, line := range slices.Backward(top[:max(first, 0)]) {
		for _, separator := range candidates {
			h := newHeader(layout, i+1, line, separator)
			cells := h.split(markAxes(top[first]))
			isData := slices.ContainsFunc(h.headings, func(g heading) bool { return isNumber(g.text) })
			if len(cells) > 1 && len(cells) == len(h.headings) && !isData {
				h.spreadHeadings(cells)
				return h
			}
		}
	}
	return nil
}

// spreadHeadings gives each axis of a row's vectors a heading, such as "position.x".
func (h *header) spreadHeadings(cells []string) {
	h.headings = nil
	for i, g := range h.written {
		width := min(strings.Count(cells[i], axisMark)+1, len(axisNames))
		h.widths = append(h.widths, width)
		for axis := range width {
			part := g
			part.cell = len(h.headings)
			if width > 1 {
				part.text += "." + axisNames[axis:axis+1]
				part.name += axisNames[axis : axis+1]
			}
			h.headings = append(h.headings, part)
		}
	}
}

// spread gives each axis of a row's vectors a cell.
func (h *header) spread(line int, cells []string) (all []string, err error) {
	for i, cell := range cells {
		width, axes := 1, strings.Split(cell, axisMark)
		if i < len(h.widths) {
			width = h.widths[i]
		}
		if isMissing(cell) {
			axes = make([]string, width)
		}
		if len(axes) != width {
			if len(axes) > 1 {
				cell = "(" + strings.Join(axes, ", ") + ")"
			}
			return nil, errorAt(line, "%q should have %d numbers, as in the first row", shorten(cell), width)
		}
		all = append(all, axes...)
	}
	return all, nil
}
