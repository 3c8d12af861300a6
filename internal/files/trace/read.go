package trace

import (
	"cmp"
	"fmt"
	"io"
	"os"
)

// Open reads the trace in a file, as [Read] does.
func Open(path string, layout Layout) (trace *Trace, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err = checkSize(file); err == nil {
		trace, err = Read(file, layout)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return trace, nil
}

// checkSize refuses a file that is too large before any of it is kept. A pipe is checked only as it is read.
func checkSize(file *os.File) error {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	if info.Size() > maxBytes {
		return errTooLarge
	}
	text, err := newLines(io.NewSectionReader(file, 0, info.Size()))
	if err != nil {
		return err
	}
	for more := true; more; {
		more = text.scan()
	}
	return text.err
}

// Read reads a trace as programs and spreadsheets save it; docs/replay.md says what that covers. What is unreadable or
// ambiguous is an error that names the line, and the flag that would settle it.
func Read(r io.Reader, layout Layout) (*Trace, error) {
	if err := layout.Check(); err != nil {
		return nil, err
	}
	text, err := newLines(r)
	if err != nil {
		return nil, err
	}
	t := &table{bodies: map[string]*body{}}
	if t.header, err = findHeader(text, &layout); err != nil {
		return nil, err
	}
	if t.columns, err = t.resolve(); err != nil {
		return nil, err
	}
	text.marksAxes = t.widths != nil
	for line, ok := text.next(); ok; line, ok = text.next() {
		number := text.number
		cells, err := t.record(line, text)
		if err == nil {
			err = t.add(number, cells)
		}
		if err != nil {
			return nil, cmp.Or(text.err, err)
		}
	}
	if err := cmp.Or(text.err, t.spellings.check(t.separator)); err != nil {
		return nil, err
	}
	return t.assemble()
}

func errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", line, fmt.Sprintf(format, args...))
}
