package codec

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/history"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/wide"
)

type gauge struct {
	Level float32 `net:"min=0,max=1,bits=12"`
}

type flier struct {
	Pitch float32   `net:"angle,bits=16"`
	Spin  float32   `net:"angle,bits=31"`
	Pos   geom.Vec3 `net:"position,step=0.01"`
	Exact geom.Vec3
	Fuel  float32 `net:"min=0,max=1,bits=5"`
	Score int32
	Armed bool
}

// underWay makes up consecutive rows, in which each lane stands, drifts, speeds up or leaps, at any scale.
func underWay(l *schema.Layout, r *rand.Rand, frames int) (rows [][]int32) {
	for range frames {
		rows = append(rows, make([]int32, l.Width()))
	}
	anySize := func(bits uint) int64 { return (r.Int64N(2<<bits) - 1<<bits) >> r.UintN(bits+1) }
	for i, lane := range l.Lanes {
		span := int64(lane.Max) - int64(lane.Min) + 1
		at, speed, push := r.Int64N(span)<<4, anySize(10+25*uint(r.IntN(8)/7)), anySize(8)*r.Int64N(2)
		from, until := r.IntN(3*frames)-2*frames, r.IntN(3*frames)
		for n, row := range rows {
			if n >= from && n <= until && (i < l.MotionLanes || r.IntN(20) == 0) {
				at, speed = at+speed+anySize(33)*r.Int64N(50)/49*int64(r.IntN(50)/49), speed+push
			}
			row[i] = int32(int64(lane.Min) + (at>>4%span+span)%span)
		}
	}
	return rows
}

func TestSquadWritesWhatDeltaWould(t *testing.T) {
	if !wide.Supported {
		t.Skip("this processor has no vector routines")
	}
	r := rand.New(rand.NewPCG(1, 0))
	var s Squad
	for _, l := range []*schema.Layout{layoutOf[walker](t), layoutOf[gauge](t), layoutOf[flier](t)} {
		pool, taken, all := history.NewPool(l.Width(), 0, 100), 0, 0
		for range 500 {
			s.Reset()
			var records []record
			for range 1 + r.IntN(wide.Size) {
				age, count, ticksPerFrame := 1+r.IntN(80)>>r.IntN(8), min(1+r.IntN(12), MaxBasis), 1+r.Int64N(3)
				rows := underWay(l, r, age+count+r.IntN(50))
				var track history.Track
				track.Open(pool, 1, rows[0], nil)
				for n := 1; n < len(rows); n++ {
					track.Push(int64(n+1), rows[n], nil)
				}
				s.Add(l, &track, age, count, ticksPerFrame)
				track.Close()

				now := int64(len(rows) - 1)
				b := Basis{Offered: count, Usable: count, Tick: now * ticksPerFrame}
				b.Previous = b.Tick - ticksPerFrame
				for i := range count {
					b.Rows[i], b.Ticks[i] = rows[int(now)-age-i], (now-int64(age+i))*ticksPerFrame
				}
				records = append(records, record{row: rows[now], basis: b})
			}
			s.Code()
			for member, want := range records {
				got, ok := s.Record(member, nil)
				if all++; !ok {
					continue
				}
				if taken++; !slices.Equal(got, want.words(l)) {
					t.Fatalf("%v against %v: got %v, want %v", want.row, want.basis, got, want.words(l))
				}
			}
		}
		if taken < all/5 {
			t.Errorf("the squad wrote only %d records of %d", taken, all)
		}
	}
}
