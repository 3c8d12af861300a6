package audit

import (
	"math"
	"slices"
	"time"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/schema"
)

const (
	// An entity may be drawn ahead of the server or behind it, so a frame is compared with this much of the true path on
	// either side.
	pictureWindow = time.Second
	// leapFactor leaves room to make up for lost time.
	leapFactor = 3
)

// A Flaw is the worst distance of one kind, and where it was seen.
type Flaw struct {
	Distance float32
	Entity   uint64
	Tick     int64
}

// A Picture compares where a client draws entities with the paths that they take on the server.
type Picture struct {
	// See the public nettest.Smoothness.
	Overshoot, Backward, Leap Flaw
	// Judged counts the frames of each entity.
	Judged int

	audit     *Audit
	only      []uint64
	tracks    []*track
	trackOf   map[uint64]*track
	tick      int64
	lastFrame time.Time
}

// A track is one entity's true path, and the frames that wait for enough of it.
type track struct {
	id        uint64
	firstTick int64
	path      []point
	frames    []drawn
	last      drawn
	backward  float32 // since its last move forwards
}

type point struct {
	geom.Vec3
	teleports uint32
}

type drawn struct {
	at, move geom.Vec3
	// The server was at serverTick, and the frame took this many ticks.
	renderTime, ticks float64
	serverTick        int64
	when              time.Time
}

// WatchPicture starts a Picture of some entities, or of all that have a position.
func (a *Audit) WatchPicture(only []uint64) *Picture {
	return &Picture{audit: a, only: only, trackOf: map[uint64]*track{}}
}

func (p *Picture) window() int64 {
	return int64(math.Ceil(p.audit.source.Cadence.Ticks(pictureWindow)))
}

// RecordTick follows each of the server's ticks, and Audit.Record.
func (p *Picture) RecordTick(tick int64) {
	p.tick = tick
	for _, visible := range p.audit.sender.Visible {
		e := visible.Entity
		if e == nil || e.Dead || !e.Kind.Placed || len(p.only) > 0 && !slices.Contains(p.only, e.ID) {
			continue
		}
		t := p.trackOf[e.ID]
		if t == nil {
			t = &track{id: e.ID, firstTick: tick}
			p.tracks, p.trackOf[e.ID] = append(p.tracks, t), t
		}
		var teleports uint32
		for above := e; above != nil; above = above.Parent() {
			teleports += above.Teleports() % schema.Reattachment
		}
		t.path = append(t.path, point{p.audit.source.World.Place(e).Geom().Pos, teleports})
	}
	p.tracks = slices.DeleteFunc(p.tracks, func(t *track) bool {
		if t.firstTick+int64(len(t.path)) <= tick {
			delete(p.trackOf, t.id) // it has left the view
			return true
		}
		p.judgeReady(t)
		return false
	})
}

// RecordFrame follows each of the client's updates.
func (p *Picture) RecordFrame(now time.Time) {
	ip := p.audit.interpolator
	for _, view := range ip.Views {
		for _, e := range view.All {
			t := p.trackOf[p.audit.ServerID(e.ID)]
			if t == nil || ip.Time < float64(t.firstTick) {
				continue
			}
			d := drawn{at: e.World().Geom().Pos, renderTime: ip.Time, serverTick: p.tick, when: now}
			if !p.lastFrame.IsZero() && t.last.when.Equal(p.lastFrame) {
				d.move, d.ticks = d.at.Sub(t.last.at), p.audit.source.Cadence.Ticks(now.Sub(p.lastFrame))
			}
			t.frames, t.last = append(t.frames, d), d
		}
	}
	p.lastFrame = now
}

// Done reports whether every frame so far has been judged.
func (p *Picture) Done() bool {
	return !slices.ContainsFunc(p.tracks, func(t *track) bool { return len(t.frames) > 0 })
}

func (p *Picture) judgeReady(t *track) {
	index := func(tick int64) int64 { return max(tick-t.firstTick, 0) }
	for len(t.frames) > 0 && t.frames[0].serverTick+p.window() <= p.tick {
		d := &t.frames[0]
		from := min(index(int64(d.renderTime)-p.window()), index(d.serverTick))
		p.judge(t, d, t.path[from:index(d.serverTick+p.window())+1])
		t.frames, t.path, t.firstTick = t.frames[1:], t.path[from:], t.firstTick+from
	}
}

func (p *Picture) judge(t *track, d *drawn, path []point) {
	nearest, fastest := d.at.Distance(path[0].Vec3), float32(0)
	forwards, teleports := false, false
	for i, to := range path[1:] {
		from := path[i]
		if from.teleports != to.teleports {
			teleports, from = true, to
		}
		move := to.Sub(from.Vec3)
		nearest, fastest = min(nearest, distanceToSegment(d.at, from.Vec3, move)), max(fastest, move.Length())
		forwards = forwards || move.Dot(d.move) > 0
	}
	note := func(worst *Flaw, distance float32) {
		if distance > worst.Distance {
			*worst = Flaw{distance, t.id, d.serverTick}
		}
	}
	p.Judged++
	if teleports {
		note(&p.Overshoot, nearest-fastest) // it carries on until the tick ends
		t.backward = 0
		return
	}
	t.backward += d.move.Length()
	if forwards {
		t.backward = 0
	}
	note(&p.Overshoot, nearest)
	note(&p.Backward, t.backward)
	note(&p.Leap, d.move.Length()-leapFactor*fastest*float32(d.ticks))
}

func distanceToSegment(p, from, along geom.Vec3) float32 {
	if length2 := along.Dot(along); length2 > 0 {
		from = from.Add(along.Scale(min(max(p.Sub(from).Dot(along)/length2, 0), 1)))
	}
	return p.Distance(from)
}
