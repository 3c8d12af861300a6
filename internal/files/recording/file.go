package recording

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"time"
)

// A File is a recording whose blocks have been checked. It is safe for concurrent use.
type File struct {
	Header
	// Span is the ticks that can be read.
	Span
	Players []string
	// Gaps are where frames are missing, each between two ticks.
	Gaps []Span
	// Damage says why the file ends where it does, unless it was completed.
	Damage error

	from   io.ReaderAt
	size   int64
	frames []block
	// snapshots each come with the index of the frames that follow.
	snapshots []snapshot
}

type snapshot struct {
	block
	next int
}

// Open reads through a file, up to any damage. It fails unless there is at least one frame to play.
func Open(from io.ReaderAt, size int64) (*File, error) {
	f := &File{from: from, size: size}
	preamble, err := f.read(0, int64(preambleSize))
	if err != nil {
		return nil, err
	}
	if string(preamble[:len(magic)]) != magic {
		return nil, errors.New("this is not an Afterimage recording")
	}
	if v := le.Uint32(preamble[len(magic):]); v < 1 || v > version {
		return nil, fmt.Errorf("the recording has format version %d, and this release reads up to %d", v, version)
	}
	f.Damage = f.scan(crc32.ChecksumIEEE(preamble))
	if len(f.frames) == 0 {
		return nil, cmp.Or(f.Damage, errors.New("the recording holds no frames"))
	}
	return f, nil
}

// OpenPath is Open for a file on disk, which the caller must close.
func OpenPath(path string) (*File, io.Closer, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	var f *File
	info, err := file.Stat()
	if err == nil {
		f, err = Open(file, info.Size())
	}
	if err != nil {
		file.Close()
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, file, nil
}

// Time returns how far into the recording a tick is.
func (f *File) Time(tick int64) time.Duration {
	ticks, rate := time.Duration(max(tick-f.First, 0)), time.Duration(f.TickRate)
	return ticks/rate*time.Second + ticks%rate*time.Second/rate
}

// scan checks each block, and adds it to the index.
func (f *File) scan(sum uint32) error {
	offset := int64(preambleSize)
	for ended := false; !ended; {
		b, body, after, err := f.readBlock(offset, sum)
		if err == nil {
			err = f.index(b, body)
		}
		if err != nil {
			return err
		}
		offset, sum, ended = offset+b.size, after, b.kind == endBlock
	}
	if offset < f.size {
		return damaged("%d bytes follow its end", f.size-offset)
	}
	return nil
}

func (f *File) index(b block, body []byte) error {
	const maxSeconds = 1 << 32 // within a time.Duration
	first := b.offset == int64(preambleSize)
	switch {
	case first && b.kind == headerBlock:
		return f.readHeader(b, body)
	case first || b.Last/int64(f.TickRate) > maxSeconds:
		return damaged("the block at byte %d is out of place", b.offset)
	case b.kind == framesBlock && b.First > f.Last:
		f.frames = append(f.frames, b)
		f.Span = Span{f.frames[0].First, b.Last}
	case b.kind == snapshotBlock && b.First == f.Last && b.Last == f.Last:
		f.snapshots = append(f.snapshots, snapshot{b, len(f.frames)})
	case b.kind == gapBlock && b.First == f.Last:
		f.Gaps = append(f.Gaps, b.Span)
	case b.kind == playerBlock:
		name, err := inflate(b, body, maxName)
		if err != nil {
			return err
		}
		f.Players = append(f.Players, string(name))
	case b.kind != endBlock:
		return damaged("the block at byte %d is out of place", b.offset)
	}
	return nil
}

func (f *File) readHeader(b block, body []byte) error {
	described, err := inflate(b, body, maxHeaderBody)
	if err != nil {
		return err
	}
	if err = json.Unmarshal(described, &f.Header); err == nil {
		err = f.check()
	}
	if err != nil {
		return damaged("its header is not valid: %v", err)
	}
	return nil
}

// load checks a block again, as the file may have changed, and inflates it.
func (f *File) load(b block) ([]byte, error) {
	_, body, _, err := f.readBlock(b.offset, b.sumBefore)
	if err != nil {
		return nil, err
	}
	return inflate(b, body, maxBody)
}
