package trace

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// spelling is what a number reveals about its file's decimal mark.
type spelling int

const (
	whole         spelling = iota // 12
	decimalPoint                  // 1.5 or 1,234.5
	decimalComma                  // 1,5 or 1.234,5
	doubtfulPoint                 // 1.234, which is a thousand and more where commas are decimal
	doubtfulComma                 // 1,234
	spellingCount
)

// Thousands are set off by the other mark, or by spaces or apostrophes, but never by a mix: 1 200,500 is not a million.
var (
	groupedForPoint = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}((,\d{3})+|(['’\pZ]\d{3})+)(\.\d*)?$`)
	groupedForComma = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}((\.\d{3})+|(['’\pZ]\d{3})+)(,\d*)?$`)
)

// parseNumber reads a finite number with either decimal mark. It takes a doubtful mark for a decimal one.
func parseNumber(cell string) (value float64, how spelling, ok bool) {
	cell = strings.Replace(cell, "−", "-", 1)
	value, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	switch {
	case err == nil:
		how = spellingOf(cell)
	case groupedForPoint.MatchString(cell):
		value, err = parseGrouped(cell, '.')
		if strings.ContainsAny(cell, ".,") {
			how = decimalPoint
		}
	case groupedForComma.MatchString(cell):
		value, err = parseGrouped(cell, ',')
		how = decimalComma
	}
	return value, how, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
}

func isNumber(cell string) bool {
	_, _, ok := parseNumber(cell)
	return ok
}

func spellingOf(cell string) spelling {
	digits := strings.TrimLeft(cell, "+-")
	mark := strings.IndexAny(digits, ".,")
	if mark < 0 {
		return whole
	}
	couldGroup := mark >= 1 && mark <= 3 && len(digits) == mark+4 && digits[0] != '0' && !strings.ContainsAny(digits, "eE")
	switch comma := digits[mark] == ','; {
	case comma && couldGroup:
		return doubtfulComma
	case comma:
		return decimalComma
	case couldGroup:
		return doubtfulPoint
	}
	return decimalPoint
}

func parseGrouped(cell string, decimalMark rune) (float64, error) {
	return strconv.ParseFloat(strings.Map(func(r rune) rune {
		switch {
		case r == decimalMark:
			return '.'
		case r == '-' || '0' <= r && r <= '9':
			return r
		}
		return -1
	}, cell), 64)
}

// spellings holds the first number of each spelling in a file.
type spellings [spellingCount]struct {
	line int
	cell string
}

func (s *spellings) add(how spelling, line int, cell string) {
	if !s.has(how) {
		s[how].line, s[how].cell = line, cell
	}
}

func (s *spellings) has(how spelling) bool { return s[how].line != 0 }

// check fails unless the rest of the file bears out that every doubtful mark is a decimal one.
func (s *spellings) check(separator rune) error {
	commasAreDecimal := s.has(decimalComma) || separator == ';' && !s.has(doubtfulPoint)
	switch {
	case s.has(doubtfulComma) && (s.has(decimalPoint) || !commasAreDecimal):
		return s.doubt(doubtfulComma)
	case s.has(doubtfulPoint) && s.has(decimalComma):
		return s.doubt(doubtfulPoint)
	}
	return nil
}

func (s *spellings) doubt(how spelling) error {
	return errorAt(s[how].line, "cannot tell whether %q has a decimal mark or a thousands separator; "+
		"save the file with one decimal mark throughout and no thousands separators", s[how].cell)
}
