package afterimage

import (
	"bytes"
	"iter"
	"slices"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
)

// A control is a client's side of a grant.
type control struct {
	actor      *interpolate.RenderedEntity
	floor, seq int64
}

// Delegated yields the entities that the server has handed to this client. Change their values; Update sends them.
// If the server corrects one, Update overwrites it.
func (v *View[T]) Delegated() iter.Seq2[Entity, *T] {
	return func(yield func(Entity, *T) bool) {
		for _, c := range v.client.controls {
			if a := c.actor; a.Type.Index == v.of.index && !a.Gone() && !yield(Entity(a.ID), (*T)(a.Value)) {
				return
			}
		}
	}
}

// followGrants takes and gives up control as the newest samples say.
func (c *Client) followGrants() error {
	if !c.replica.Delegations {
		return nil // most games have none, and looking touches every moving entity
	}
	c.controls = slices.DeleteFunc(c.controls, func(ctl *control) bool {
		a := ctl.actor
		if a.Left == 0 && a.Samples[len(a.Samples)-1].Delegated {
			return false
		}
		if a.Left == 0 {
			c.stage.Release(a)
		}
		delete(c.controlOf, a)
		return true
	})
	if c.controlOf == nil {
		c.controlOf = map[*interpolate.RenderedEntity]*control{}
	}
	for _, a := range c.stage.Awake() {
		last := len(a.Samples) - 1
		if last < 0 || !a.Samples[last].Delegated || a.Left != 0 || !a.Driven() && !c.stage.CanDrive(a, last) {
			continue
		}
		ctl := c.controlOf[a]
		if ctl == nil && !a.Driven() {
			ctl = &control{actor: a}
			c.controls, c.controlOf[a] = append(c.controls, ctl), ctl
		}
		if ctl != nil && ctl.floor != a.Samples[last].OldestBaseline {
			ctl.floor = a.Samples[last].OldestBaseline
			if err := c.stage.Drive(a, last); err != nil {
				return err
			}
			c.stage.Jump(a, last)
		}
	}
	return nil
}

// sendControls sends each delegated entity, once a tick, until the server's copy is seen to be the same.
func (c *Client) sendControls() {
	due := int64(c.present) > c.controlTick
	c.controlTick = max(c.controlTick, int64(c.present))
	for _, ctl := range c.controls {
		a := ctl.actor
		newest, l := &a.Samples[len(a.Samples)-1], a.Projection().Layout
		packed, row := uplink.Pack(nil, a.Projection(), a.Value)
		at := make([]float64, l.PoseLen)
		l.Pose(row, at)
		c.stage.Follow(a, at)
		c.stage.FollowRefs(a)
		a.Confirmed = newest.Frame
		if due && !bytes.Equal(packed, uplink.PackRow(nil, l, a.Row(newest), newest.AppendBlobs(nil))) {
			ctl.seq++
			c.uplink.State(&uplink.State{NetID: c.stage.NetIDOf(a.ID), OldestBaseline: ctl.floor, Seq: ctl.seq, Packed: packed})
		}
	}
}
