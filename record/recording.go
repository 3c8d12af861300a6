package record

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/files/recording"
)

// ErrDamaged is in every error about a file that is cut short or corrupt. Test for it with errors.Is.
var ErrDamaged = recording.ErrDamaged

// A Recording is a file that is open for playing. Several Playbacks may share it, on any goroutines.
type Recording struct {
	file   *recording.File
	closer io.Closer
}

// Open checks a file from end to end. A damaged one opens up to the last whole second before the damage, so look at
// [Recording.Damage]. It is an error if there is no such second.
func Open(path string) (*Recording, error) {
	file, closer, err := recording.OpenPath(path)
	if err != nil {
		return nil, fmt.Errorf("record: %w", err)
	}
	return &Recording{file, closer}, nil
}

// Read is Open for size bytes from anywhere, which must stay readable while the Recording is in use.
func Read(from io.ReaderAt, size int64) (*Recording, error) {
	file, err := recording.Open(from, size)
	if err != nil {
		return nil, fmt.Errorf("record: %w", err)
	}
	return &Recording{file: file}, nil
}

// Close closes the file that Open opened.
func (r *Recording) Close() error {
	if r.closer == nil {
		return nil
	}
	return r.closer.Close()
}

// Duration returns the time from the first frame to the last that can be played.
func (r *Recording) Duration() time.Duration { return r.file.Time(r.file.Last) }

// TimeOf returns how far into the recording one of the server's ticks is, such as one named in a log.
func (r *Recording) TimeOf(tick int64) time.Duration { return r.file.Time(min(tick, r.file.Last)) }

// Damage returns why the recording ends early, or nil if its Recorder completed it.
func (r *Recording) Damage() error { return r.file.Damage }

// Players lists those who owned an entity or got a message of their own, in the order in which they first did.
func (r *Recording) Players() []string { return slices.Clone(r.file.Players) }

// A Gap is a time for which frames are missing. The picture stands still in it.
type Gap struct{ From, To time.Duration }

// Gaps lists where the Recorder left frames out. See [ErrGap].
func (r *Recording) Gaps() (gaps []Gap) {
	for _, g := range r.file.Gaps {
		gaps = append(gaps, Gap{r.file.Time(g.First), r.file.Time(g.Last)})
	}
	return gaps
}
