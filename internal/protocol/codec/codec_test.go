package codec

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

type walker struct {
	Pos    geom.Vec3 `net:"position,step=0.01"`
	Yaw    float32   `net:"angle,bits=9"`
	Health uint8     `net:"max=100"`
}

type medley struct {
	Pos   geom.Vec3 `net:"position,step=0.01"`
	Rot   geom.Quat `net:"bits=10"`
	Fuel  float32   `net:"min=0,max=1,bits=8"`
	Exact float64
	Score int32
	Armed bool
	Name  string `net:"len=200"`
}

type predicted struct {
	Pos  geom.Vec3 `net:"position"`
	Rot  geom.Quat
	Aim  geom.Quat `net:"bits=31"`
	Turn float32   `net:"angle,bits=3"`
}

type scoreboard struct {
	Score int32
	Name  string `net:"len=20"`
}

func layouts(t testing.TB) []*schema.Layout {
	return []*schema.Layout{layoutOf[walker](t), layoutOf[medley](t), layoutOf[predicted](t), layoutOf[scoreboard](t)}
}

func layoutOf[T any](t testing.TB) *schema.Layout {
	b, err := bind.Compile[T](bind.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return b.For(0).Layout
}

// A record is a state and, unless it is the first, a basis to code it against.
type record struct {
	row   []int32
	blobs [][]byte
	basis Basis
}

// life makes up an entity's records in integers alone: stretches of smooth, jittery and wild motion, rests and jumps.
func life(l *schema.Layout, seed uint64) (records []record) {
	r := rand.New(rand.NewPCG(seed, 0))
	row, blobs, speeds := make([]int32, l.Width()), make([][]byte, len(l.Blobs)), make([]int64, len(l.Lanes))
	var jumps uint32
	var jitter int64
	for tick := range 200 {
		row, blobs = slices.Clone(row), slices.Clone(blobs)
		if r.IntN(25) == 0 {
			jitter = [...]int64{0, 1, 1, 2, 40, 1 << 30}[r.IntN(6)]
			for i := range speeds {
				speeds[i] = (r.Int64N(61) - 30) * r.Int64N(2)
			}
		}
		resting := r.IntN(40) == 0 || l.MotionLanes == 0
		for i, lane := range l.Lanes {
			span := int64(lane.Max) - int64(lane.Min) + 1
			step := speeds[i] + speeds[i]*r.Int64N(jitter+1)/16
			if (i >= l.MotionLanes || lane.Max == 3) && r.IntN(30) > 0 || resting && i < l.MotionLanes {
				step = 0
			}
			row[i] = int32(int64(lane.Min) + ((int64(row[i])-int64(lane.Min)+step)%span+span)%span)
		}
		if r.IntN(60) == 0 {
			jumps++
		}
		if len(blobs) > 0 && r.IntN(20) == 0 {
			blobs[0] = fmt.Append(nil, r.Uint32()) // too short to deflate, whose output is not pinned
		}
		l.SetStatus(row, schema.NewStatus(jumps, resting))
		records = append(records, record{row, blobs, basisIn(records, tick, r)})
	}
	return records
}

func basisIn(past []record, tick int, r *rand.Rand) Basis {
	b := Basis{FrameGap: 1, OnCourse: r.IntN(12) == 0}
	gaps := 1 + 5*(r.IntN(6)/5)
	for at := max(tick-1-r.IntN(3), 0); at >= 0 && at < tick && b.Offered < MaxBasis; at -= 1 + r.IntN(gaps) {
		if b.Offered == 0 {
			b.Blobs = past[at].blobs
		}
		b.At[b.Offered], b.Gaps[b.Offered] = int32(len(b.Lanes)), int32(tick-at)
		b.Lanes, tick = slices.Grow(append(b.Lanes, past[at].row...), Slack), at
		b.Offered++
	}
	if b.Usable = b.Offered; b.Offered > 1 && r.IntN(30) == 0 {
		b.Usable = 1 + r.IntN(b.Offered)
	}
	return b
}

// code returns the state as the coder leaves it.
func (r record) code(c *Coder, l *schema.Layout) record {
	r.row, r.blobs = slices.Clone(r.row), slices.Clone(r.blobs)
	if r.basis.Offered == 0 {
		c.Whole(l, r.row, r.blobs)
	} else {
		c.Delta(l, r.row, r.blobs, &r.basis)
	}
	return r
}

func (r record) intervals(l *schema.Layout) []entropy.Interval {
	var c Coder
	c.Write(nil)
	r.code(&c, l)
	return c.End()
}

func (r record) read(l *schema.Layout, packet []byte) (got record, ok bool) {
	var d entropy.Decoder
	var c Coder
	d.Reset(packet)
	c.Read(&d)
	r.row, r.blobs, r.basis.Usable = make([]int32, len(r.row)), make([][]byte, len(r.blobs)), 0
	got = r.code(&c, l)
	c.End()
	return got, !d.Failed()
}

func packetOf(intervals []entropy.Interval) []byte {
	var e entropy.Encoder
	e.Reset(4 * len(intervals))
	e.Intervals(intervals)
	return e.Finish()
}

// The digest pins the wire format. It must be the same on every processor, with and without fused multiplication.
func TestRecordsRoundTripAndKeepTheirBytes(t *testing.T) {
	digest := sha256.New()
	for _, l := range layouts(t) {
		for seed := range uint64(30) {
			for tick, r := range life(l, seed) {
				packet := packetOf(r.intervals(l))
				got, ok := r.read(l, packet)
				if !ok || !slices.Equal(got.row, r.row) || !slices.EqualFunc(got.blobs, r.blobs, bytes.Equal) {
					t.Fatalf("seed %d, tick %d: read %v (%v), want %v", seed, tick, got.row, ok, r.row)
				}
				digest.Write(packet)
			}
		}
	}
	if got, want := fmt.Sprintf("%.8x", digest.Sum(nil)), "faf188f96a5eba68"; got != want {
		t.Fatalf("the records' digest is %s, want %s; a change of format needs a new wire.Version", got, want)
	}
}

func TestGarbageFailsOrStaysWithinBounds(t *testing.T) {
	l, random := layoutOf[medley](t), rand.NewChaCha8([32]byte{})
	for seed := range uint64(30) {
		for tick, r := range life(l, seed) {
			garbage := make([]byte, tick%60)
			_, _ = random.Read(garbage) // never fails
			got, ok := r.read(l, garbage)
			for i, lane := range l.Lanes {
				if ok && (got.row[i] < lane.Min || got.row[i] > lane.Max) {
					t.Fatalf("%x put %d in lane %+v", garbage, got.row[i], lane)
				}
			}
		}
	}
}
