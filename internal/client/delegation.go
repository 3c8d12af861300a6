package client

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
)

// A delegation is an entity whose state the server takes from this client.
type delegation struct {
	entity        *interpolate.RenderedEntity
	baseline, seq int64
}

// Delegated yields the entities whose values the game is to change.
func (v *View) Delegated(yield func(uint64, unsafe.Pointer) bool) {
	for _, d := range v.client.delegations {
		if e := d.entity; e.Type.Index == v.of.Index && !e.Gone() && !yield(e.ID, e.Value) {
			return
		}
	}
}

// updateDelegations takes and gives up entities as the newest samples say.
func (c *Client) updateDelegations() error {
	if !c.replica.Delegations {
		return nil // most games have none, and looking touches every moving entity
	}
	c.delegations = slices.DeleteFunc(c.delegations, func(d *delegation) bool {
		e := d.entity
		if e.Left == 0 && e.Samples[len(e.Samples)-1].Delegated {
			return false
		}
		if e.Left == 0 {
			c.interpolator.ReleaseControl(e)
		}
		delete(c.delegationOf, e)
		return true
	})
	if c.delegationOf == nil {
		c.delegationOf = map[*interpolate.RenderedEntity]*delegation{}
	}
	for _, e := range c.interpolator.Awake() {
		last := len(e.Samples) - 1
		if last < 0 || !e.Samples[last].Delegated || e.Left != 0 || !e.Controlled() && !c.interpolator.CanTakeControl(e, last) {
			continue
		}
		d := c.delegationOf[e]
		if d == nil && !e.Controlled() {
			d = &delegation{entity: e}
			c.delegations, c.delegationOf[e] = append(c.delegations, d), d
		}
		if d != nil && d.baseline != e.Samples[last].OldestBaseline {
			d.baseline = e.Samples[last].OldestBaseline
			if err := c.interpolator.TakeControl(e, last); err != nil {
				return err
			}
			c.interpolator.SnapTo(e, last)
		}
	}
	return nil
}

// sendDelegated sends each delegated entity, once a tick, until the server's copy is seen to be the same.
func (c *Client) sendDelegated() {
	due := int64(c.present) > c.delegatedTick
	c.delegatedTick = max(c.delegatedTick, int64(c.present))
	for _, d := range c.delegations {
		e := d.entity
		newest, l := &e.Samples[len(e.Samples)-1], e.Projection().Layout
		packed, row := uplink.Pack(nil, e.Projection(), e.Value)
		pose := make([]float64, l.PoseLen)
		l.Pose(row, pose)
		c.interpolator.NotePose(e, pose)
		c.interpolator.RefreshRefs(e)
		e.Confirmed = newest.Frame
		if due && !bytes.Equal(packed, uplink.PackRow(nil, l, e.Row(newest), newest.AppendBlobs(nil))) {
			d.seq++
			c.uplink.State(&uplink.State{NetID: c.interpolator.NetIDOf(e.ID), OldestBaseline: d.baseline, Seq: d.seq, Packed: packed})
		}
	}
}

// endDelegations gives up what the last server delegated. A server that has failed never revokes it.
func (c *Client) endDelegations() {
	for _, d := range c.delegations {
		if d.entity.Left == 0 {
			c.interpolator.ReleaseControl(d.entity)
		}
	}
	c.delegations, c.delegationOf = nil, nil
}
