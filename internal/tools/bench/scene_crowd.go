package bench

import (
	"iter"
	"math"
	"math/rand/v2"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/files/trace"
	"github.com/afterimage/afterimage/internal/tools/crowd"
)

const (
	// A crowd of huddleSize is huddleSide metres square, so its diagonal is just within the view radius.
	huddleSize, huddleSide = 49, 70
	// The truth is kept for as long as a client may lag, and worked out ahead for one that overshoots the present.
	secondsKept, secondsAhead = 6, 1
)

// A crowdScene is the benchmark's crowd. Client i follows walker i.
type crowdScene struct {
	side         float64
	rotationKind trace.Rotation
	next         func(into []walker)
	recent       [][]walker // by tick, in a ring

	ahead, now, newest, last int64
}

func newCrowdScene(o *CrowdOptions, lastTick int64) *crowdScene {
	s := &crowdScene{side: huddleSide, ahead: secondsAhead * int64(o.Rate), last: lastTick, rotationKind: trace.Yaw}
	if o.Rich {
		s.rotationKind = trace.Quaternion
	}
	switch {
	case o.Random:
		s.next = scatter(o.Seed)
	case o.Huddle:
		// Small crowds on the same ground keep the walkers' speeds and turns, which shrinking one crowd would not.
		crowds := make([]*crowd.Crowd, (o.Entities+huddleSize-1)/huddleSize)
		for i := range crowds {
			crowds[i] = crowd.NewAtRate(huddleSize, o.Seed+uint64(i)*7919, o.Rate)
		}
		s.next = walk(crowds...)
	default:
		whole := crowd.NewAtRate(o.Entities, o.Seed, o.Rate)
		s.side, s.next = whole.Side, walk(whole)
	}
	for range (secondsKept+secondsAhead)*o.Rate + 2 {
		s.recent = append(s.recent, make([]walker, o.Entities))
	}
	return s
}

func walk(crowds ...*crowd.Crowd) func([]walker) {
	return func(into []walker) {
		for _, c := range crowds {
			c.Step()
			n := min(len(c.Walkers), len(into))
			for i := range n {
				w := &c.Walkers[i]
				position := geom.Vec3{X: float32(w.X), Y: float32(w.Y), Z: float32(w.Z)}
				into[i] = walker{position, float32(w.Yaw), w.Health, uint8(w.Anim)}
			}
			into = into[n:]
		}
	}
}

// What plain bit packing takes for a scattered walker: 7,001 steps on each axis and a yaw, then health and animation.
const scatteredMotionBits, discreteBits = 3*13 + 9, 7 + 2

// scatter draws every position and yaw afresh, in a cube in which everyone sees everyone.
func scatter(seed uint64) func([]walker) {
	random := rand.New(rand.NewPCG(seed, 1))
	return func(into []walker) {
		for i := range into {
			position := geom.Vec3{X: random.Float32(), Y: random.Float32(), Z: random.Float32()}.Scale(huddleSide)
			into[i] = walker{Position: position, Yaw: random.Float32() * 2 * math.Pi, Health: 100}
		}
	}
}

// dormant returns the ith of n walkers that stand at the crowd's density, beside it and out of everyone's view.
func (s *crowdScene) dormant(i, n int) state {
	const spacing = 10
	columns := int(math.Sqrt(float64(n))) + 1
	x, z := s.side+2*crowd.ViewRadius+float64(i%columns*spacing), i/columns*spacing
	return state{Pose: trace.Pose{X: x, Z: float64(z)}, health: 100}
}

func (s *crowdScene) size() int                { return len(s.recent[0]) }
func (s *crowdScene) rotation() trace.Rotation { return s.rotationKind }

func (s *crowdScene) walkersAt(tick int64) []walker {
	return s.recent[min(tick, s.last)%int64(len(s.recent))]
}

func (s *crowdScene) advance(tick int64) {
	s.now = tick
	for s.newest < min(tick+s.ahead, s.last) {
		s.newest++
		s.next(s.walkersAt(s.newest))
	}
}

func (s *crowdScene) present(entity int) state {
	w := s.walkersAt(s.now)[entity]
	return state{Pose: w.pose(), health: w.Health, anim: w.Anim, alive: true}
}

func (s *crowdScene) covers(tick float64) bool {
	return int64(tick) > s.newest-int64(len(s.recent)) && min(int64(tick)+1, s.last) <= s.newest
}

func (s *crowdScene) around(tick float64) (before, after []walker, part float32) {
	return s.walkersAt(int64(tick)), s.walkersAt(int64(tick) + 1), float32(tick - math.Floor(tick))
}

func (s *crowdScene) at(entity int, tick float64) (trace.Pose, bool) {
	before, after, part := s.around(tick)
	from, to := &before[entity], &after[entity]
	pose := yawPose(from.Position.Lerp(to.Position, part), from.Yaw+part*geom.AngleDiff(to.Yaw, from.Yaw))
	if s.rotationKind == trace.Quaternion {
		pose.Quat = yawQuat(pose.Yaw)
	}
	return pose, true
}

func (s *crowdScene) visible(client int, tick float64) iter.Seq[int] {
	return func(yield func(int) bool) {
		before, after, part := s.around(tick)
		eye := before[client].Position.Lerp(after[client].Position, part)
		for i := range before {
			from, to := &before[i].Position, &after[i].Position
			dx, dz := from.X+(to.X-from.X)*part-eye.X, from.Z+(to.Z-from.Z)*part-eye.Z
			if dx*dx+dz*dz <= crowd.ViewRadius*crowd.ViewRadius && !yield(i) {
				return
			}
		}
	}
}

func (s *crowdScene) changing() iter.Seq[int] {
	return func(yield func(int) bool) {
		for entity := 0; entity < s.size() && yield(entity); {
			entity++
		}
	}
}
