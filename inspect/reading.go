package inspect

import (
	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/snapshot"
	"github.com/afterimage/afterimage/internal/server/world"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// maxDots bounds the entities of one type on the map. Of more, an even sample is shown.
const maxDots = 10_000

// A reading is all that the page shows. It shares no memory with the server, so it is encoded off the tick.
type reading struct {
	Tick     int64      `json:"tick"`
	TickRate int        `json:"tickRate"`
	Faults   int64      `json:"faults"`
	Times    []tickTime `json:"times,omitempty"`
	Types    []kind     `json:"types,omitempty"`
	Clients  []client   `json:"clients,omitempty"`
	Bill     *bill      `json:"bill,omitempty"`
	Answer   *answer    `json:"answer,omitempty"`
}

type kind struct {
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
	ID              uint64  `json:"id,string"`
	Name            string  `json:"name"`
	RoundTripMillis float64 `json:"roundTripMillis"`
	Loss            float64 `json:"loss"`
	Budget          int     `json:"budget"`
	BytesSent       int64   `json:"bytesSent"`
	InView          int     `json:"inView"`
	Away            bool    `json:"away"`
	Radius          float32 `json:"radius"` // or 0 for no limit
	Viewpoints      []point `json:"viewpoints,omitempty"`
}

func senderOf(p *afterimage.Peer) *snapshot.Sender {
	f := unwrap.Peer(p).Sender()
	return f
}

func (in *Inspector) read(q question) *reading {
	w, cadence := in.source.World, in.source.Cadence
	r := &reading{
		Tick: cadence.Tick(in.source.Frame), TickRate: cadence.TickRate, Faults: w.Faults(),
		Times: in.watch.read(in.server),
	}
	seen, plan := make([]bool, w.Capacity()), planOf(w)
	for p := range in.server.Peers() {
		r.Clients = append(r.Clients, in.describe(p, plan))
		f := senderOf(p)
		if f.ID != q.client || p.Err() != nil {
			continue
		}
		for _, index := range f.Indexes {
			seen[index] = true
		}
		if r.Bill = in.billOf(p); q.entity != 0 {
			r.Answer = explain(w, f, q.entity)
		}
	}
	for _, k := range w.Kinds {
		r.Types = append(r.Types, chart(w, k, plan, seen))
	}
	return r
}

// A projection puts a position on the map.
type projection func(geom.Vec3) point

// planOf looks down on a 3D game, and straight at a 2D one.
func planOf(w *world.World) projection {
	for _, k := range w.Kinds {
		if form := k.Public(); k.Placed && form.Motions[form.Position].Dims == 3 {
			return func(p geom.Vec3) point { return point{p.X, p.Z} }
		}
	}
	return func(p geom.Vec3) point { return point{p.X, p.Y} }
}

func (in *Inspector) describe(p *afterimage.Peer, plan projection) client {
	f, stats := senderOf(p), p.Stats()
	c := client{
		ID: f.ID, RoundTripMillis: millis(stats.RoundTrip), Loss: stats.Loss, Budget: stats.Budget,
		BytesSent: stats.BytesSent, InView: stats.InView, Away: stats.Away,
	}
	if in.config.Name != nil {
		c.Name = in.config.Name(p)
	}
	if f.Radius < world.Everywhere {
		c.Radius = f.Radius
	}
	for _, viewpoint := range f.Points {
		c.Viewpoints = append(c.Viewpoints, plan(viewpoint))
	}
	return c
}

func chart(w *world.World, k *world.Kind, plan projection, seen []bool) kind {
	stride := 1 + max(len(k.All)-1, 0)/maxDots
	dots := make([]dot, 0, len(k.All)/stride+1)
	for i := 0; i < len(k.All); i += stride {
		if e := k.All[i]; e.Captured() {
			dots = append(dots, dot{e.ID, plan(w.Markers[e.Index].Pos), seen[e.Index]})
		}
	}
	return kind{Name: k.Type.Name, Count: len(k.All), Placed: k.Placed, Dots: dots}
}
