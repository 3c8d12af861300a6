package codec

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/schema"
)

// A steadyRecord is the same record as a Batch takes it, and as a Coder does.
type steadyRecord struct {
	record
	ring        Ring
	rows, ticks Spacing
}

// steadyRecords makes a life steady, and gives each of its frames a basis with gaps in rows and in ticks.
func steadyRecords(l *schema.Layout, seed uint64) (records []steadyRecord) {
	const size = 32
	r, stride := rand.New(rand.NewPCG(seed, 1)), int32(l.Width()+int(seed%3))
	lanes := make([]int32, size*stride)
	for frame, lived := range life(l, seed) {
		row := slices.Clone(lived.row)
		l.SetStatus(row, schema.NewStatus(7, false))
		for _, m := range l.Motions {
			if m.IsFolded() {
				row[m.Lane] = int32(seed % 4)
			}
		}
		lanes = slices.Grow(slices.Clone(lanes), Slack)
		s := steadyRecord{ring: Ring{lanes, int32(frame % size), size, stride}}
		if copy(lanes[s.ring.at(0):], row); frame < size {
			continue
		}
		count, unit := min(1+r.IntN(16), MaxBasis), 1+r.Int32N(3)
		b := Basis{Lanes: lanes, Blobs: lived.blobs, Offered: count, Usable: count, OnCourse: r.IntN(8) == 0}
		for i, back := 0, int32(0); i < count; i++ {
			rows := 1 + r.Int32N(3)*(r.Int32N(4)/3)
			ticks := rows + r.Int32N(2)*int32(seed%2)
			back += rows
			if b.At[i], b.Gaps[i] = s.ring.at(back), ticks*unit; i == 0 {
				s.rows.Lead, s.ticks.Lead = rows, ticks
			} else {
				s.rows.Gaps, s.ticks.Gaps = s.rows.Gaps|uint64(rows)<<(8*i-8), s.ticks.Gaps|uint64(ticks)<<(8*i-8)
			}
		}
		s.record = record{row, lived.blobs, b}
		records = append(records, s)
	}
	return records
}

func (s *steadyRecord) start(l *schema.Layout) (entropy.Interval, bool) {
	return new(Coder).Start(l, s.row, s.basis.row(0), s.basis.OnCourse)
}

// onEachPath runs f in plain Go, and then with the kernel if the processor has one.
func onEachPath(f func(name string)) {
	had := useKernel
	useKernel = false
	f("go")
	if useKernel = had; had {
		f("kernel")
	}
}

func TestBatchesWriteWhatDeltaWouldOnAnyProcessor(t *testing.T) {
	onEachPath(func(path string) {
		checked := 0
		for _, l := range layouts(t) {
			if l.MotionLanes == 0 {
				continue
			}
			batch := NewBatch(l)
			for seed := range 70 {
				records := slices.DeleteFunc(steadyRecords(l, uint64(seed)), func(s steadyRecord) bool {
					_, ok := s.start(l)
					return !ok
				})
				for some := range slices.Chunk(records, 1+seed%BatchSize) {
					for _, s := range some {
						start, _ := s.start(l)
						batch.Add(&s.ring, s.rows, s.ticks, s.basis.OnCourse, start)
					}
					var ends [BatchSize]int
					intervals, from := batch.Encode(nil, &ends, seed%2 == 0), 0
					for i, s := range some {
						if got, want := intervals[from:ends[i]], s.intervals(l); !slices.Equal(got, want) {
							t.Fatalf("%s, seed %d: got %v, want %v", path, seed, got, want)
						}
						from, checked = ends[i], checked+1
					}
				}
			}
		}
		if checked < 30000 {
			t.Fatalf("only %d records were checked", checked)
		}
	})
}

func BenchmarkBatch(b *testing.B) {
	l := layoutOf[walker](b)
	ring := Ring{make([]int32, 16*l.Width(), 16*l.Width()+Slack), 15, 16, int32(l.Width())}
	for frame := range ring.Rows { // a walk in a straight line
		copy(ring.Lanes[frame*ring.Stride:], []int32{frame * 1234 / 100, frame * 3 / 10, frame * 777 / 100, 40})
	}
	batch, row := NewBatch(l), ring.Lanes[:l.Width()]
	start, _ := new(Coder).Start(l, row, row, false)
	onEachPath(func(path string) {
		b.Run(path, func(b *testing.B) {
			var intervals []entropy.Interval
			var ends [BatchSize]int
			for b.Loop() {
				for i := range int32(BatchSize) {
					basis := Spacing{1 + i%8, 0x01010101010101}
					batch.Add(&ring, basis, basis, false, start)
				}
				intervals = batch.Encode(intervals[:0], &ends, false)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*BatchSize), "ns/record")
		})
	})
}
