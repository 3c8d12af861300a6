package server

import (
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

const (
	maxUpdates = 128
	// A move this many times as fast as the last is a jump, and the entity is never put in the middle of it.
	suddenMove = 4
)

// A playout turns a client's updates of a delegated entity into one state for each tick. They are made between ticks
// and arrive unevenly, so each says when it is for, and the entity moves evenly from one to the next.
type playout struct {
	updates []update // those to come, in order
	listed  bool     // in Peer.proposals
	// playing is set while the entity is on its way to the next update, and lastMove is how far it went in a tick.
	playing  bool
	lastMove float64
}

type update struct {
	time   float64
	packed []byte
}

// add takes the newest update. It replaces any for later times, since the client may have set its clock back.
func (p *playout) add(u update) {
	keep := min(len(p.updates), maxUpdates-1)
	for keep > 0 && p.updates[keep-1].time >= u.time {
		keep--
	}
	p.updates = append(p.updates[:keep], u)
}

// propose returns the entity's state for a tick, or nil if there is no news.
func (g *grant) propose(tick float64) (proposed unsafe.Pointer, err error) {
	due := 0
	for due < len(g.updates) && g.updates[due].time <= tick {
		due++
	}
	if due == 0 && !g.playing {
		return nil, nil
	}
	proposed, since := g.copyValue(), tick-1
	if due > 0 {
		since, err = g.updates[due-1].time, uplink.Unpack(g.updates[due-1].packed, g.projection(), proposed)
		g.updates = slices.Delete(g.updates, 0, due)
	}
	g.playing = false
	if err == nil && len(g.updates) > 0 {
		err = g.headFor(g.updates[0], proposed, since, tick)
	}
	g.lastMove = pose.Distance(g.projection().Layout, g.poseOf(g.entity.Value), g.poseOf(proposed))
	if due == 0 && !g.playing {
		return nil, err
	}
	return proposed, err
}

// headFor moves a value, which is as of a time, part of the way to an update.
func (g *grant) headFor(next update, value unsafe.Pointer, since, tick float64) error {
	p, target := g.projection(), g.copyValue()
	if err := uplink.Unpack(next.packed, p, target); err != nil {
		return err
	}
	from, to := g.poseOf(value), g.poseOf(target)
	speed := pose.Distance(p.Layout, from, to) / (next.time - since)
	teleports := p.TeleportSpeed > 0 && speed*float64(g.peer.server.source.Cadence.TickRate) > p.TeleportSpeed
	if teleports || speed > suddenMove*g.lastMove || g.entity.Kind.Type.Smoothing.Mode == schema.Snap || slices.Equal(from, to) {
		return nil
	}
	pose.Between(p.Layout, to, from, to, 1)
	pose.Move(p.Layout, from, from, to, (tick-since)/(next.time-since))
	p.SetPose(value, from)
	g.playing = true
	return nil
}

func (g *grant) copyValue() unsafe.Pointer {
	value := g.table.values.New(1)
	g.table.values.Copy(value, g.entity.Value)
	return value
}

func (g *grant) poseOf(value unsafe.Pointer) []float64 {
	p := g.projection()
	row, at := p.ZeroRow(), make([]float64, p.Layout.PoseLen)
	p.Quantize(value, row, nil)
	p.Layout.Pose(row, at)
	return at
}
