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

// fullestRow returns the last of the lines with the most axes. It is -1 unless two have a vector, as a title may have one.
func fullestRow(top []string) int {
	var fullest, most, count int
	for i, line := range top {
		if marks := strings.Count(markAxes(line), axisMark); marks > 0 {
			count++
			if marks >= most {
				fullest, most = i, marks
			}
		}
	}
	if count < 2 {
		return -1
	}
	return fullest
}

// headerOfVectors returns the header above rows that have vectors in their cells, or nil.
func headerOfVectors(top []string, candidates string, layout *Layout) *header {
	fullest := fullestRow(top)
	if fullest < 0 {
		return nil
	}
	row := markAxes(top[fullest])
	for i, line := range slices.Backward(top[:fullest]) {
		if printedVector.MatchString(line) {
			continue
		}
		for _, separator := range candidates {
			h := newHeader(layout, i+1, line, separator)
			cells := h.split(row)
			isData := slices.ContainsFunc(h.headings, func(g heading) bool { return isNumber(g.text) || timestampPattern.MatchString(g.text) })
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
			return nil, errorAt(line, "%q should have %d numbers, as in other rows", shorten(cell), width)
		}
		all = append(all, axes...)
	}
	return all, nil
}
