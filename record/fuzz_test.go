package record_test

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/afterimage/afterimage/internal/files/recording"
	"github.com/afterimage/afterimage/internal/files/trace"
	"github.com/afterimage/afterimage/record"
)

// A plainBlock is a block as package recording describes it, with its body inflated.
type plainBlock struct {
	kind        byte
	first, last uint64
	body        []byte
}

var le = binary.LittleEndian

func blocksOf(t testing.TB, file []byte) (blocks []plainBlock) {
	for rest := file[12:]; len(rest) > 0; {
		length := le.Uint32(rest[1:])
		body, err := io.ReadAll(flate.NewReader(bytes.NewReader(rest[21:][:length])))
		check(t, err)
		blocks = append(blocks, plainBlock{rest[0], le.Uint64(rest[5:]), le.Uint64(rest[13:]), body})
		rest = rest[25+length:]
	}
	return blocks
}

// fileOf gives the blocks true checksums, so that the fuzzer gets behind them. It stores the bodies uncompressed.
func fileOf(blocks ...plainBlock) []byte {
	file := le.AppendUint32([]byte("AFTERIMG"), 1)
	sum := crc32.ChecksumIEEE(file)
	for _, b := range blocks {
		start, n := len(file), uint16(min(len(b.body), math.MaxUint16))
		file = le.AppendUint64(le.AppendUint64(le.AppendUint32(append(file, b.kind), 5+uint32(n)), b.first), b.last)
		file = append(le.AppendUint16(le.AppendUint16(append(file, 1), n), ^n), b.body[:n]...)
		sum = crc32.Update(sum, crc32.IEEETable, file[start:])
		file = le.AppendUint32(file, sum)
	}
	return file
}

func TestTheFormatIsAsDocumented(t *testing.T) {
	r, p := play(t, fileOf(blocksOf(t, recorded(t, 15))...), record.Viewer{})
	check(t, r.Damage())
	expectAll(t, p, 1, 15)
}

func TestForgedFramesAreRefusedOrPlayed(t *testing.T) {
	sound, random := blocksOf(t, recorded(t, 13)), rand.New(rand.NewPCG(1, 1))
	refused, rounds := 0, 40
	for range rounds {
		blocks := slices.Clone(sound)
		b := &blocks[2+random.IntN(2)]
		b.body = slices.Clone(b.body)
		b.body[random.IntN(len(b.body))] = byte(random.Uint32())
		if !exercise(t, fileOf(blocks...)) {
			refused++
		}
	}
	if refused == 0 || refused == rounds {
		t.Errorf("%d of %d were refused", refused, rounds)
	}
}

func FuzzRead(f *testing.F) {
	file := recorded(f, 26)
	blocks := blocksOf(f, file)
	header, first := blocks[0].body, blocks[2].body // a player comes between them
	for _, b := range blocks[3:] {
		f.Add(file[:40], header, first, b.kind, b.first, b.last, b.body)
	}
	f.Add([]byte{}, header, first, byte('S'), uint64(rate), uint64(rate), blocksOf(f, recorded(f, 1))[2].body)
	f.Fuzz(func(t *testing.T, tail, header, frames []byte, kind byte, first, last uint64, body []byte) {
		exercise(t, tail)
		exercise(t, append(fileOf(
			plainBlock{kind: 'H', body: header}, plainBlock{kind: 'P', body: []byte("ann")},
			plainBlock{'F', 1, rate, frames}, plainBlock{kind, first, last, body},
		), tail...))
	})
}

// exercise plays and exports a file. Errors are fine; a panic or a hang is not.
func exercise(t *testing.T, file []byte) (played bool) {
	r, err := read(file)
	if err != nil {
		return false
	}
	if p, err := r.Play(game, record.Viewer{Player: "ann"}); err == nil {
		_ = p.Update(tickTime * 3 / 2)
		if played = p.Update(math.MaxInt64) == nil; played && !p.Done() {
			t.Error("the player has not reached the end")
		}
		p.Seek(timeOf(rate))
		_ = p.Update(tickTime)
	}
	opened, err := recording.Open(bytes.NewReader(file), int64(len(file)))
	check(t, err)
	if export, err := opened.NewExport(nil); err == nil {
		_ = export.Write(t.Context(), trace.NewWriter(io.Discard, export.Rotation))
	}
	return played
}
