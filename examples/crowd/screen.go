package main

import (
	"math"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/scene"
)

const (
	frameRate   = 60
	grassBudget = 100 * time.Microsecond
)

// A screen stands in for an engine, and counts what it is told.
type screen struct {
	body   *skeleton
	limits scene.Thresholds
	models map[afterimage.Entity]*scene.Model
	grass  scene.Updater
	batch  scene.Batch
	// instances is indexed by Part: the blades, and then the walkers' bones.
	instances []geom.Transform
	blades    int

	frames, boneMoves, grassMoves int
	worst                         float32
}

func newScreen(body *skeleton, limits scene.Thresholds, blades int) *screen {
	s := &screen{body: body, limits: limits, blades: blades, models: map[afterimage.Entity]*scene.Model{}}
	var blade scene.Rig
	blade.Part(scene.Root, geom.At(geom.Vec3{Y: 0.2}))
	for i := range blades {
		model, foot := s.newModel(&blade, 1), geom.Vec3{X: float32(i%100) / 10, Z: float32(i/100) / 10}
		s.grass.Add(func(time.Duration) {
			lean := 0.2 * math.Sin(s.seconds()+float64(foot.X))
			model.Place(geom.Transform{Pos: foot, Rot: geom.AxisAngle(geom.Vec3{Z: 1}, float32(lean))})
			model.Update(&s.batch)
		})
	}
	return s
}

func (s *screen) seconds() float64 { return float64(s.frames) / frameRate }

func (s *screen) newModel(rig *scene.Rig, size int) *scene.Model {
	parts := make([]scene.Part, size)
	for i := range parts {
		parts[i], s.instances = scene.Part(len(s.instances)), append(s.instances, geom.Transform{})
	}
	model := rig.NewModel(parts...)
	model.SetThresholds(s.limits)
	return model
}

func (s *screen) draw(view *afterimage.View[Walker]) {
	for e := range view.Spawned() {
		s.models[e] = s.newModel(&s.body.rig, len(s.body.bones))
	}
	for e := range view.Moved() {
		s.models[e].Place(view.Transform(e))
	}
	headStart := 0.0
	for e := range view.All() {
		s.body.pose(s.models[e], s.seconds()+headStart)
		s.models[e].Update(&s.batch)
		headStart += 0.37
	}
	s.grass.Run(grassBudget)
	s.bulkMove(s.batch.Flush())
	s.frames++
}

// bulkMove is the one call a frame that an engine would get.
func (s *screen) bulkMove(parts []scene.Part, transforms []geom.Transform) {
	for i, part := range parts {
		s.instances[part] = transforms[i]
		switch {
		case s.frames == 0:
		case int(part) < s.blades:
			s.grassMoves++
		default:
			s.boneMoves++
		}
	}
}

// compare notes how far any bone's part is from its place on a screen with no thresholds.
func (s *screen) compare(truth *screen) {
	for part := s.blades; part < len(s.instances); part++ {
		s.worst = max(s.worst, s.instances[part].Pos.Distance(truth.instances[part].Pos))
	}
}
