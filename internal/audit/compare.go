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
	moving := slices.ContainsFunc(a.interpolator.Views, func(v *interpolate.TypeView) bool { return len(v.Moved) > 0 })
	return a.sender != nil && a.sender.UpToDate() && !a.sender.Waiting() && !moving && a.replica.Messages.Empty() &&
		(a.interpolator.Idle() || !slices.ContainsFunc(a.interpolator.Awake(), a.hasChanges))
}

// hasChanges is false for an entity that is awake only for a heartbeat. Among many, there may always be one such.
func (a *Audit) hasChanges(e *interpolate.RenderedEntity) bool {
	if e.ID == 0 || e.Left != 0 || e.Born == 0 || e.Born != a.sender.Appearance(e.Slot) {
		return true
	}
	visible, shown, newest := a.sender.Visible[e.Slot], &e.Shown, &e.Samples[len(e.Samples)-1]
	return visible.Entity == nil || visible.Entity.Kind.Heartbeat == 0 || newest.OldestBaseline > shown.Frame ||
		visible.Entity.For(visible.Viewer).Changed > shown.Frame ||
		shown.Extras != nil && !slices.Equal(a.interpolator.RefsOf(newest), e.Refs())
}

// A screen holds what a client draws, by the server's IDs.
type screen map[uint64]*interpolate.RenderedEntity

// Differences compares the values on the client's screen with those on the server that it may see.
func (a *Audit) Differences() (found []error) {
	if a.sender == nil {
		return []error{fmt.Errorf("the client has not joined")}
	}
	drawn := screen{}
	for _, view := range a.interpolator.Views {
		for _, rendered := range view.All {
			id := a.ServerID(rendered.ID)
			seen := rendered.Slot < len(a.sender.Visible) && a.sender.Visible[rendered.Slot].Entity != nil
			if seen && a.sender.Appearance(rendered.Slot) == rendered.Born {
				drawn[id] = rendered
			} else {
				found = append(found, fmt.Errorf("the client still shows %s %d", rendered.Type.Name, id))
			}
		}
	}
	for _, visible := range a.sender.Visible {
		e := visible.Entity
		if e == nil {
			continue
		}
		if rendered := drawn[e.ID]; rendered == nil {
			found = append(found, fmt.Errorf("the client lacks %s %d", e.Kind.Type.Name, e.ID))
		} else if rendered.Shown.Viewer != visible.Viewer {
			found = append(found, fmt.Errorf("the client has the wrong fields of %s %d", e.Kind.Type.Name, e.ID))
		} else if field := a.differingField(e.Kind, e.For(visible.Viewer), rendered, drawn); field != "" {
			found = append(found, fmt.Errorf("%s %d differs in %s", e.Kind.Type.Name, e.ID, field))
		}
	}
	return found
}

// differingField writes the server's state into a fresh value, and compares that with the value on screen, both
// quantized again.
func (a *Audit) differingField(k *world.Kind, state *world.AudienceState, e *interpolate.RenderedEntity, drawn screen) string {
	binding := a.interpolator.Views[k.Index].Binding // the server's struct may be laid out otherwise
	p, want := binding.For(e.Shown.Viewer), binding.New(1)
	pose := make([]float64, state.Audience.PoseLen)
	state.Audience.Pose(state.Row(state.Newest()), pose)
	p.SetDiscrete(want, state.Row(state.Newest()))
	p.SetPose(want, pose)
	rowOf := func(value unsafe.Pointer) []int32 {
		row := p.ZeroRow()
		p.Quantize(value, row, nil)
		return row
	}
	got, wanted := rowOf(e.Value), rowOf(want)
	for _, m := range state.Audience.Motions {
		var x, y [4]float64
		m.ReadRaw(got, x[:])
		m.ReadRaw(wanted, y[:])
		if x == y { // drawing may change the sign of a zero
			copy(got[m.Lane:][:m.Lanes], wanted[m.Lane:])
		}
	}
	for i, lane := range wanted {
		if lane != got[i] {
			return k.Type.Fields[state.Audience.Lanes[i].Field].Name
		}
	}
	for i, blob := range state.Blobs() {
		err := p.SetBlob(want, i, blob)
		if err != nil || !bytes.Equal(p.AppendBlob(nil, i, want, nil, nil), p.AppendBlob(nil, i, e.Value, nil, nil)) {
			return k.Type.Fields[state.Audience.Blobs[i].Field].Name
		}
	}
	refs := make([]uint64, len(state.Refs))
	for i, id := range state.Refs {
		if target := drawn[id]; target != nil {
			refs[i] = target.ID
		}
	}
	binding.Copy(want, e.Value)
	p.SetRefs(want, refs) // which leaves out those that a client of another version skips
	if held := p.AppendRefs(nil, e.Value); len(held) != len(refs) || !slices.Equal(held, p.AppendRefs(nil, want)) {
		return "a reference"
	}
	return ""
}
