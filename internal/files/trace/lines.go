package trace

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxBytes     = 1 << 30
	maxLines     = 25_000_000
	maxLineBytes = 1 << 20
	// maxCellLines is how many lines a quoted cell may span.
	maxCellLines = 100
)

var errTooLarge = errors.New("the trace is over the limit of 1 GiB of text or 25 million lines; use a part of it")

// lines streams a file's text.
type lines struct {
	scanner *bufio.Scanner
	// ahead has lines that have been read, and put back.
	ahead []string
	// number is that of the last line returned.
	number        int
	scanned, size int
	err           error
	// marksAxes has each line go through markAxes.
	marksAxes bool
}

func newLines(r io.Reader) (*lines, error) {
	buffered := bufio.NewReader(r)
	r = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		var err error
		if r, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("cannot unpack the gzip data: %w", err)
		}
	}
	l := &lines{scanner: bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))}
	l.scanner.Buffer(make([]byte, 64<<10), maxLineBytes)
	l.scanner.Split(l.split)
	return l, nil
}

// split is bufio.ScanLines, but that a lone CR ends a line too, as it does in a Macintosh CSV.
func (l *lines) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case atEOF && l.scanner.Err() != nil: // half a line would hide the cause
		return 0, nil, l.scanner.Err()
	case end >= 0 && data[end] == '\r' && (end+1 < len(data) && data[end+1] != '\n' || end+1 == len(data) && atEOF):
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// scan reports false at the end, and after an error.
func (l *lines) scan() bool {
	if l.err != nil {
		return false
	}
	more := l.scanner.Scan()
	l.scanned, l.size = l.scanned+1, l.size+len(l.scanner.Bytes())+1
	switch err := l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		l.err = errorAt(l.scanned, "it is over the limit of 1 MiB for a line")
	case err != nil:
		l.err = fmt.Errorf("the file cannot be read to its end: %w", err)
	case bytes.IndexByte(l.scanner.Bytes(), 0) >= 0:
		l.err = errorAt(l.scanned, "binary data where text should be; save the file as CSV, in UTF-8")
	case more && (l.scanned > maxLines || l.size > maxBytes):
		l.err = errTooLarge
	}
	return more && l.err == nil
}

func (l *lines) next() (line string, ok bool) {
	l.number++
	if ok = len(l.ahead) > 0; ok {
		line, l.ahead = l.ahead[0], l.ahead[1:]
	} else {
		ok = l.scan()
		line = l.scanner.Text()
	}
	if l.marksAxes {
		line = markAxes(line)
	}
	return line, ok
}

// A splitter cuts lines into cells, which hold until the next.
type splitter struct {
	separator rune
	cells     []string
	// buffer saves each csv.Reader from making one.
	buffer *bufio.Reader
}

// split forgives stray quotes, and takes the line by itself.
func (s *splitter) split(line string) []string {
	if strings.Contains(line, `"`) {
		cells, _ := s.parse(line, true) // it has no other error than an empty line
		return cells
	}
	s.cells = s.cells[:0]
	if s.separator == ' ' {
		return strings.Fields(line)
	}
	for cell := range strings.SplitSeq(line, string(s.separator)) {
		s.cells = append(s.cells, cell)
	}
	return tidy(s.cells)
}

// record splits a line, with as many more as a quoted cell in it spans.
func (s *splitter) record(line string, rest *lines) ([]string, error) {
	if !strings.Contains(line, `"`) {
		return s.split(line), nil
	}
	for first := rest.number; ; {
		cells, err := s.parse(line, false)
		if err == nil {
			return cells, nil
		}
		// To forgive quotes over several lines would let one that is never closed swallow the rows after it.
		if errors.Is(err, csv.ErrBareQuote) && rest.number == first {
			return s.split(line), nil
		}
		more, ok := rest.next()
		if !ok || rest.number-first > maxCellLines || len(line) > maxLineBytes {
			return nil, errorAt(first, "a quote is not closed, or text follows the closing quote")
		}
		line += "\n" + more
	}
}

func (s *splitter) parse(text string, lazily bool) ([]string, error) {
	if s.buffer == nil {
		s.buffer = bufio.NewReader(nil)
	}
	s.buffer.Reset(strings.NewReader(text))
	r := csv.NewReader(s.buffer)
	r.Comma, r.LazyQuotes = s.separator, lazily
	r.TrimLeadingSpace = s.separator != '\t' // trimming tabs would swallow empty cells
	cells, err := r.Read()
	return tidy(cells), err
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
