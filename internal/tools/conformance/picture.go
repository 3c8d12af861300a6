package conformance

import (
	"cmp"
	"slices"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// A Figure is a Medley or a Walker as a client draws it.
type Figure struct {
	Tag uint16 `json:"tag"`
	// Pos is in the world. So is a Walker's Rot, while a Medley's is its Floats.Rot.
	Pos [3]float32 `json:"pos"`
	Rot [4]float32 `json:"rot"`
	// Yaw is a Walker's, or a Medley's Floats.Yaw.
	Yaw   float32 `json:"yaw"`
	Stage uint16  `json:"stage"`
}

// Figures lists what a client has on screen, by tag.
func Figures(client *afterimage.Client) []Figure {
	figures := []Figure{}
	add := func(tag uint16, pos geom.Vec3, rot geom.Quat, yaw float32, stage uint16) {
		figures = append(figures, Figure{tag, [3]float32{pos.X, pos.Y, pos.Z}, [4]float32{rot.X, rot.Y, rot.Z, rot.W}, yaw, stage})
	}
	for _, m := range medleys.View(client).All() {
		add(m.Tag, m.Pos, m.Floats.Rot, m.Floats.Yaw, m.Stage)
	}
	for e, w := range walkers.View(client).All() {
		place := walkers.View(client).Transform(e)
		add(w.Tag, place.Pos, place.Rot, w.Yaw, 0)
	}
	slices.SortFunc(figures, func(a, b Figure) int { return cmp.Compare(a.Tag, b.Tag) })
	return figures
}
