package bind_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/schema"
)

func TestEveryKindArrives(t *testing.T) {
	l := strangerLink[everything](t)
	equal(t, l.send(t, sample()), sample())
	equal(t, l.faults, nil)
	equal(t, l.TeleportSpeed, 40)
	equal(t, l.send(t, everything{}), everything{Rot: geom.Quat{W: 1}})
}

func TestLayoutSurvivesJSON(t *testing.T) {
	b := compile[everything](t)
	text, err := json.Marshal(b.Type)
	must(t, err)
	var decoded schema.Type
	must(t, json.Unmarshal(text, &decoded))
	equal(t, decoded.Layout(0), b.For(0).Layout)
	equal(t, &decoded, b.Type)
}

func TestMotionsComeFirstInTheRow(t *testing.T) {
	type ship struct {
		Hull int       `net:"min=-10,max=100"`
		Yaw  float32   `net:"angle,bits=8"`
		Dial float32   `net:"snap,min=0,max=5,bits=10"`
		Vel  geom.Vec2 `net:"velocity,min=-2,max=2,bits=4"`
		Pos  geom.Vec2 `net:"position,min=-1,max=3,step=0.1"`
	}
	l := compile[ship](t).For(0).Layout
	equal(t, l.Lanes, []schema.Lane{
		{Field: 1, Min: -128, Max: 127}, {Field: 3, Min: -7, Max: 7}, {Field: 3, Min: -7, Max: 7},
		{Field: 4, Min: -10, Max: 30}, {Field: 4, Min: -10, Max: 30}, {Min: -10, Max: 100}, {Field: 2, Max: 1023},
	})
	equal(t, []int{l.MotionLanes, l.PoseLen, l.Position, l.Velocity}, []int{5, 5, 2, 1})
}

func TestBadValuesAreClampedOrKept(t *testing.T) {
	type state struct {
		Hull uint8     `net:"min=1,max=100"`
		Gold uint64    `net:"max=3000000000"`
		Fuel float32   `net:"min=2,max=5,bits=10"`
		Pos  geom.Vec2 `net:"step=1"`
		Rot  geom.Quat
		Gun  string `net:"table=guns"`
	}
	l, nan := strangerLink[state](t), float32(math.NaN())
	bad := state{Gold: 1 << 63, Pos: geom.Vec2{X: 9, Y: nan}, Rot: geom.Quat{X: float32(math.Inf(1))}, Gun: "spade"}
	equal(t, l.send(t, bad), state{Hull: 1, Gold: 3e9, Fuel: 2, Rot: geom.Quat{W: 1}})
	equal(t, l.faults, faults{2, 3, 4, 0, 1, 5})

	good := state{100, 7, 5, geom.Vec2{X: 3, Y: math.MinInt32}, geom.Quat{Y: -1}, "rifle"}
	equal(t, l.send(t, state{200, 7, 1e30, geom.Vec2{X: 3, Y: -1e30}, good.Rot, good.Gun}), good)
	bad.Hull, bad.Gold, bad.Fuel = 100, 7, nan
	equal(t, l.send(t, bad), good)
}

func TestOtherPackagesVectorsAreRecognised(t *testing.T) {
	type vec3 [3]float32
	type mathglQuat struct {
		W float32
		V vec3
	}
	type state struct {
		Pos    [2]float64 `net:"position"`
		Named  vec3
		Turned struct{ Y, X float64 }
		Rot    mathglQuat
		Colour geom.Quat `net:"vector"`
		List   [2]float32
	}
	value := state{Pos: [2]float64{1, 2}, Named: vec3{3, 4, 5}, Rot: mathglQuat{V: vec3{0, 2, 0}}}
	value.Turned.X, value.Turned.Y, value.Colour.X = 6, 7, 8
	l := strangerLink[state](t)
	seen := l.send(t, value)
	value.Rot.V[1] = 1
	equal(t, seen, value)
	pose := make([]float64, l.Layout.PoseLen)
	l.Layout.Pose(l.row, pose)
	equal(t, pose, []float64{1, 2, 3, 4, 5, 6, 7, 0, 1, 0, 0, 8, 0, 0, 0, 0, 0})
	equal(t, len(l.Layout.Motions), 7)
}

func TestAnglesWrapUnlessExact(t *testing.T) {
	type state struct {
		Rounded float32 `net:"angle,bits=12"`
		Exact   float64 `net:"angle"`
	}
	l := strangerLink[state](t)
	for _, angle := range []float64{0, math.Pi, -math.Pi, math.Pi - 1e-9, 7, -100, 1 << 30} {
		var posed state
		l.SetPose(at(&posed), []float64{angle, angle})
		for _, seen := range []state{posed, l.send(t, state{float32(angle), angle})} {
			got := float64(seen.Rounded)
			if got < -math.Pi || got >= math.Pi || math.Abs(math.Remainder(got-angle, 2*math.Pi)) > math.Pi/4096 {
				t.Errorf("%v is drawn as %v", angle, got)
			}
			equal(t, seen.Exact, angle)
		}
	}
}

func TestEachViewerReceivesItsAudiences(t *testing.T) {
	type inner struct {
		Shared int8
		Secret entity `net:"owner"`
	}
	type state struct {
		All    int8
		Owner  string `net:"owner,spawn"`
		Others bool   `net:"others"`
		Team   inner  `net:"team"`
		Server []byte `net:"server"`
	}
	b, value := compile[state](t), state{1, "mine", true, inner{2, 3}, []byte{4}}
	equal(t, newLink[state](b.For(0)).send(t, value), state{All: 1, Others: true})
	equal(t, newLink[state](b.For(schema.Teammate)).send(t, value), state{All: 1, Others: true, Team: inner{Shared: 2}})
	equal(t, newLink[state](b.For(schema.Owner)).send(t, value), state{All: 1, Owner: "mine", Team: inner{2, 3}})
	if b.For(schema.Owner) != b.For(schema.Owner|schema.Teammate) {
		t.Error("viewers who receive the same have different projections")
	}
}

func TestOwnersCanReceiveFloatsExactly(t *testing.T) {
	type state struct {
		Pos  geom.Vec2  `net:"position,min=-1,max=1,bits=4"`
		Yaw  float64    `net:"angle,bits=4"`
		Rot  geom.Quat  `net:"bits=4"`
		Dial float32    `net:"snap,step=1"`
		Arms [9]float64 `net:"step=1"`
		Path []float32  `net:"len=2,step=1"`
	}
	exact := options
	exact.Prediction = schema.PredictedByOwner
	b := compileWith[state](t, exact)
	value := state{geom.Vec2{X: 7.1}, 9.9, geom.Quat{X: -0.6, W: -0.8}, 0.3, [9]float64{0.1}, []float32{0.2}}
	owner, stranger := newLink[state](b.For(schema.Owner)), newLink[state](b.For(0))
	equal(t, owner.send(t, value), value)
	equal(t, stranger.send(t, value).Pos.X, 1)
	samePlace := func(a, b schema.Motion) bool { return a.Pose == b.Pose && a.Shape == b.Shape }
	if !slices.EqualFunc(owner.Layout.Motions, stranger.Layout.Motions, samePlace) {
		t.Error("the owner's pose is laid out differently")
	}

	value.Rot.W = -0.81
	seen := owner.send(t, value)
	owner.SetRow(at(&seen), owner.row)
	equal(t, seen, value)
}

type mover struct {
	Pos  geom.Vec3 `net:"position,step=0.01"`
	Rot  geom.Quat `net:"bits=10"`
	Yaw  float32   `net:"angle,bits=10"`
	Hull uint8     `net:"max=100"`
	On   bool
}

func BenchmarkRow(b *testing.B) {
	p := compile[mover](b).For(0)
	value := mover{geom.Vec3{X: 1, Y: 2, Z: 3}, geom.Quat{Y: 0.6, W: 0.8}, 1, 50, true}
	row, pose := p.ZeroRow(), make([]float64, p.Layout.PoseLen)
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"Quantize", func() { p.Quantize(at(&value), row, nil) }},
		{"Pose", func() { p.Layout.Pose(row, pose) }},
		{"SetPose", func() { p.SetPose(at(&value), pose) }},
		{"SetDiscrete", func() { p.SetDiscrete(at(&value), row) }},
	} {
		b.Run(step.name, func(b *testing.B) {
			for b.Loop() {
				step.run()
			}
		})
	}
}
