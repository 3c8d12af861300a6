package audit

import (
	"bytes"
	"fmt"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/server/world"
)

// Quiet reports whether the server has nothing left to tell the client, and the client nothing left to move.
// Like Differences, it must not run at the same time as either.
func (a *Audit) Quiet() bool {
	// A predicted entity moves without being awake.
	moving := slices.ContainsFunc(a.stage.Views, func(c *interpolate.TypeView) bool { return len(c.Moved) > 0 })
	return a.sender != nil && a.sender.Settled() && !a.sender.Waiting() && !moving && a.replica.Messages.Empty() &&
		(a.stage.Idle() || !slices.ContainsFunc(a.stage.Awake(), a.hasNews))
}

// hasNews is false for an actor that is awake only for a heartbeat. Among many, there may always be one such.
func (a *Audit) hasNews(actor *interpolate.RenderedEntity) bool {
	if actor.ID == 0 || actor.Left != 0 || actor.Born == 0 || actor.Born != a.sender.Appearance(actor.Slot) {
		return true
	}
	sight, shown, newest := a.sender.Visible[actor.Slot], &actor.Shown, &actor.Samples[len(actor.Samples)-1]
	return sight.Entity == nil || sight.Entity.Kind.Heartbeat == 0 || newest.OldestBaseline > shown.Frame ||
		sight.Entity.For(sight.Viewer).Changed > shown.Frame ||
		shown.Extras != nil && !slices.Equal(a.stage.RefsOf(newest), actor.Refs())
}

// Differences compares the values on the client's screen with those on the server that it may see.
func (a *Audit) Differences() (found []error) {
	if a.sender == nil {
		return []error{fmt.Errorf("the client has not joined")}
	}
	drawn := map[uint64]*interpolate.RenderedEntity{}
	for _, cast := range a.stage.Views {
		for _, actor := range cast.All {
			id := a.ServerID(actor.ID)
			seen := actor.Slot < len(a.sender.Visible) && a.sender.Visible[actor.Slot].Entity != nil
			if seen && a.sender.Appearance(actor.Slot) == actor.Born {
				drawn[id] = actor
			} else {
				found = append(found, fmt.Errorf("the client still shows %s %d", actor.Type.Name, id))
			}
		}
	}
	for _, sight := range a.sender.Visible {
		e := sight.Entity
		if e == nil {
			continue
		}
		if actor := drawn[e.ID]; actor == nil {
			found = append(found, fmt.Errorf("the client lacks %s %d", e.Kind.Type.Name, e.ID))
		} else if actor.Shown.Viewer != sight.Viewer {
			found = append(found, fmt.Errorf("the client has the wrong fields of %s %d", e.Kind.Type.Name, e.ID))
		} else if field := a.differingField(e.Kind, e.For(sight.Viewer), actor, drawn); field != "" {
			found = append(found, fmt.Errorf("%s %d differs in %s", e.Kind.Type.Name, e.ID, field))
		}
	}
	return found
}

// differingField writes the server's state into a fresh value, and compares that with the value on screen, both
// quantized again.
func (a *Audit) differingField(
	k *world.Kind, c *world.AudienceState, actor *interpolate.RenderedEntity, drawn map[uint64]*interpolate.RenderedEntity,
) string {
	p, want := c.Layout.Projection, a.stage.Views[k.Index].Binding.New(1)
	pose := make([]float64, c.Layout.PoseLen)
	c.Layout.Pose(c.Row(c.Newest()), pose)
	p.SetDiscrete(want, c.Row(c.Newest()))
	p.SetPose(want, pose)
	rowOf := func(value unsafe.Pointer) []int32 {
		row := p.ZeroRow()
		p.Quantize(value, row, nil)
		return row
	}
	got, wanted := rowOf(actor.Value), rowOf(want)
	for _, m := range c.Layout.Motions {
		var a, b [4]float64
		m.ReadRaw(got, a[:])
		if m.ReadRaw(wanted, b[:]); a == b { // drawing may change the sign of a zero
			copy(got[m.Lane:][:m.Lanes], wanted[m.Lane:])
		}
	}
	for i, lane := range wanted {
		if lane != got[i] {
			return k.Type.Fields[c.Layout.Lanes[i].Field].Name
		}
	}
	for i, blob := range c.Blobs() {
		err := p.SetBlob(want, i, blob)
		if err != nil || !bytes.Equal(p.AppendBlob(nil, i, want, nil, nil), p.AppendBlob(nil, i, actor.Value, nil, nil)) {
			return k.Type.Fields[c.Layout.Blobs[i].Field].Name
		}
	}
	refs := make([]uint64, len(c.Refs))
	for i, id := range c.Refs {
		if target := drawn[id]; target != nil {
			refs[i] = target.ID
		}
	}
	if !slices.Equal(refs, p.AppendRefs(nil, actor.Value)) {
		return "a reference"
	}
	return ""
}
