package inspect

import (
	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/world"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// maxDots bounds the entities of one type on the map. Of more, an even sample is shown.
const maxDots = 10_000

// A reading is all that the page shows. It shares no memory with the server, so it is encoded off the tick.
type reading struct {
	Tick        int64        `json:"tick"`
	TickRate    int          `json:"tickRate"`
	Faults      int64        `json:"faults"`
	Place       *place       `json:"place,omitempty"`
	Times       []tickTime   `json:"times,omitempty"`
	Types       []entityType `json:"types,omitempty"`
	Clients     []client     `json:"clients,omitempty"`
	Traffic     *traffic     `json:"bill,omitempty"`
	Explanation *explanation `json:"answer,omitempty"`
}

// A place is a region among the others.
type place struct {
	Region int `json:"region"`
	// URLs has one for each region, which may be empty.
	URLs []string `json:"urls"`
	// These are the other regions that have the selected client and entity, if this one knows.
	ClientIn *int `json:"clientIn,omitempty"`
	EntityIn *int `json:"entityIn,omitempty"`
}

type entityType struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
	// Placed is false for a type with no position, whose dots all lie at the origin.
	Placed bool  `json:"placed"`
	Dots   []dot `json:"dots,omitempty"`
}

type dot struct {
	ID uint64 `json:"id,string"`
	point
	Seen bool `json:"seen,omitempty"` // by the selected client
}

type point struct {
	X float32 `json:"x"`
	Y float32 `json:"y"`
}

type client struct {
	ID              uint64        `json:"id,string"`
	Name            string        `json:"name"`
	RoundTripMillis float64       `json:"roundTripMillis"`
	Loss            float64       `json:"loss"`
	Budget          int           `json:"budget"`
	BytesSent       int64         `json:"bytesSent"`
	InView          int           `json:"inView"`
	Held            int           `json:"held"` // of those in view
	Away            bool          `json:"away"`
	Radius          float32       `json:"radius"` // or 0 for no limit
	Viewpoints      []point       `json:"viewpoints,omitempty"`
	Corrections     int64         `json:"corrections"`
	Misprediction   misprediction `json:"misprediction,omitzero"`
}

type misprediction struct {
	Field     string `json:"field"`
	Predicted string `json:"predicted"`
	Actual    string `json:"actual"`
	Tick      int64  `json:"tick"`
	Guessed   bool   `json:"guessed"`
}

func (in *Inspector) read(selected selection) *reading {
	w, cadence := in.source.World, in.source.Cadence
	r := &reading{
		Tick: cadence.Tick(in.source.Frame), TickRate: cadence.TickRate, Faults: w.Faults(),
		Times: in.timer.read(in.server), Place: in.placeOf(selected),
	}
	seen, project := make([]bool, w.Capacity()), projectionFor(w)
	for p := range in.server.Peers() {
		r.Clients = append(r.Clients, in.describeClient(p, project))
		sender := unwrap.Peer(p).Sender()
		if sender.ID != selected.client || p.Err() != nil {
			continue
		}
		for _, index := range sender.Indexes {
			seen[index] = true
		}
		r.Traffic = in.trafficOf(p)
		if selected.entity != 0 {
			r.Explanation = explain(w, sender, selected.entity, r.Place)
		}
	}
	for _, k := range w.Kinds {
		r.Types = append(r.Types, describeType(w, k, project, seen))
	}
	return r
}

// placeOf returns nil for a lone server.
func (in *Inspector) placeOf(selected selection) *place {
	own, neighbours := unwrap.Server(in.server).Place()
	if neighbours == nil {
		return nil
	}
	elsewhere := func(subject uint64) *int {
		if region, known := neighbours.Locate(subject); known && region != own {
			return &region
		}
		return nil
	}
	p := &place{own, make([]string, neighbours.Regions()), elsewhere(selected.client), elsewhere(selected.entity)}
	for region := 0; region < len(p.URLs) && in.config.RegionURL != nil; region++ {
		p.URLs[region] = in.config.RegionURL(region)
	}
	return p
}

// projectionFor puts positions on the map. It looks down on a 3D game, and straight at a 2D one.
func projectionFor(w *world.World) func(geom.Vec3) point {
	for _, k := range w.Kinds {
		if l := k.Public(); k.Placed && l.Motions[l.Position].Dims == 3 {
			return func(p geom.Vec3) point { return point{p.X, p.Z} }
		}
	}
	return func(p geom.Vec3) point { return point{p.X, p.Y} }
}

func (in *Inspector) describeClient(p *afterimage.Peer, project func(geom.Vec3) point) client {
	sender, stats := unwrap.Peer(p).Sender(), p.Stats()
	c := client{
		ID: sender.ID, RoundTripMillis: millis(stats.RoundTrip), Loss: stats.Loss, Budget: stats.Budget,
		BytesSent: stats.BytesSent, InView: stats.InView, Away: stats.Away,
		Corrections: stats.Corrections, Misprediction: misprediction(stats.Misprediction),
	}
	for slot, index := range sender.Indexes {
		if index != world.NoEntity && sender.Delivered(slot) {
			c.Held++
		}
	}
	if in.config.Name != nil {
		c.Name = in.config.Name(p)
	}
	if sender.Radius < world.Everywhere {
		c.Radius = sender.Radius
	}
	for _, viewpoint := range sender.Points {
		c.Viewpoints = append(c.Viewpoints, project(viewpoint))
	}
	return c
}

func describeType(w *world.World, k *world.Kind, project func(geom.Vec3) point, seen []bool) entityType {
	stride := 1 + max(len(k.All)-1, 0)/maxDots
	dots := make([]dot, 0, len(k.All)/stride+1)
	for i := 0; i < len(k.All); i += stride {
		if e := k.All[i]; e.Captured() {
			dots = append(dots, dot{e.ID, project(w.CullInfo[e.Index].Pos), seen[e.Index]})
		}
	}
	return entityType{Name: k.Type.Name, Count: len(k.All), Placed: k.Placed, Dots: dots}
}
