package client

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

// A delegation is an entity whose state the server takes from this client.
type delegation struct {
	entity        *interpolate.RenderedEntity
	baseline, seq int64
	// After a change of hands the entity is ahead of the server's copy. That is sent with an offset, which fades, so
	// that it catches up and does not leap.
	offset             []float64
	fadeStart, fadeEnd float64
}

// Delegated yields the entities whose values the game is to change.
func (v *View) Delegated(yield func(uint64, unsafe.Pointer) bool) {
	for _, d := range v.client.delegations {
		if e := d.entity; e.Type.Index == v.index && !e.Gone() && !yield(e.ID, e.Value) {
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
			c.notePose(e) // the game has moved it since the last Update
			c.interpolator.ReleaseControl(e)
		}
		delete(c.delegationOf, e)
		return true
	})
	for _, e := range c.interpolator.Awake() {
		last := len(e.Samples) - 1
		if last < 0 || !e.Samples[last].Delegated || e.Left != 0 {
			continue
		}
		d := c.delegationOf[e]
		if d == nil && !e.Controlled() && c.interpolator.CanTakeControl(e, last) && c.interpolator.HasReached(e, last) {
			d = c.addDelegation(e)
		}
		if d != nil && d.baseline != e.Samples[last].OldestBaseline {
			changesParent := e.Controlled() && e.ChangesParent(last)
			if changesParent {
				c.notePose(e)
			}
			if err := c.beginGrant(d, last, changesParent); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Client) addDelegation(e *interpolate.RenderedEntity) *delegation {
	if c.delegationOf == nil {
		c.delegationOf = map[*interpolate.RenderedEntity]*delegation{}
	}
	d := &delegation{entity: e}
	c.delegations, c.delegationOf[e] = append(c.delegations, d), d
	return d
}

// beginGrant overwrites an entity with its i-th sample, which is a round trip older than what the client has made of it.
// So one that only changes hands or parents stays where it is on screen, unless the server has also moved it.
func (c *Client) beginGrant(d *delegation, i int, changesHands bool) error {
	e, ip := d.entity, c.interpolator
	d.baseline, d.fadeEnd = e.Samples[i].OldestBaseline, 0
	if err := c.predictor.TakeControl(e, i); err != nil {
		return err
	}
	if !changesHands || !e.HandingOver() || !ip.FollowsOn(e, i) {
		ip.SnapTo(e, i)
		return nil
	}
	d.offset = slices.Clone(e.Drawn())
	ip.KeepPose(e)
	c.beginFade(d, 2)
	return nil
}

// beginFade takes the server's pose in d.offset, and the fade's length in leads.
func (c *Client) beginFade(d *delegation, leads float64) {
	pose.Between(d.entity.Projection().Layout, d.offset, d.entity.Drawn(), d.offset, 1)
	d.fadeStart = c.inputClock.Now()
	d.fadeEnd = d.fadeStart + leads*c.interpolator.Lead
}

// sendDelegated sends each delegated entity, once a tick, until the server's copy is seen to be the same. The game set
// the values in the frame before, when the input clock was at a time.
func (c *Client) sendDelegated(then float64) {
	due := c.inputTick != c.delegatedTick
	c.delegatedTick = c.inputTick
	// The server blends between updates. With one more in hand, it can bridge a lost one.
	frame := c.sync.Ticks(c.frameTime)
	at := then + frame + max(frame, 1)
	first, full := c.nextDelegation, false
	for i := range c.delegations {
		turn := (first + i) % len(c.delegations)
		d := c.delegations[turn]
		e := d.entity
		newest, p := &e.Samples[len(e.Samples)-1], e.Projection()
		packed, drawn := c.notePose(e)
		c.interpolator.RefreshRefs(e)
		e.Confirm(newest.Frame, newest)
		if !due || full {
			continue
		}
		if then < d.fadeEnd {
			packed = c.packWithOffset(d, drawn, min((d.fadeEnd-then)/(d.fadeEnd-d.fadeStart), 1))
		}
		switch {
		case bytes.Equal(packed, uplink.PackRow(nil, p.Layout, e.Row(newest), newest.AppendBlobs(nil))):
		case !c.uplink.HasRoomForState():
			full, c.nextDelegation = true, turn
			c.updatesDeferred++
		default:
			d.seq++
			c.uplink.State(&uplink.State{
				NetID: c.interpolator.NetIDOf(e.ID), OldestBaseline: d.baseline, Seq: d.seq, Time: at, Packed: packed,
			})
		}
	}
}

// notePose takes the value that the game has given an entity for the one on screen. It returns that packed, and its pose.
func (c *Client) notePose(e *interpolate.RenderedEntity) (packed []byte, at []float64) {
	p := e.Projection()
	packed, row := pack(e, e.Value)
	at = make([]float64, p.Layout.PoseLen)
	p.Layout.Pose(row, at)
	c.interpolator.NotePose(e, at)
	return packed, at
}

func (c *Client) packWithOffset(d *delegation, at []float64, share float64) []byte {
	e := d.entity
	binding := c.interpolator.Views[e.Type.Index].Binding
	value := binding.New(1)
	binding.Copy(value, e.Value)
	pose.Move(e.Projection().Layout, at, at, d.offset, share)
	e.Projection().SetPose(value, at)
	packed, _ := pack(e, value)
	return packed
}

// pack keeps the server's value in place of an enum value that the server lacks. It leaves a whole list as the server has
// it, in the value too, if the elements have members that this client lacks: it could not tell whose each of those is.
func pack(e *interpolate.RenderedEntity, value unsafe.Pointer) (packed []byte, row []int32) {
	p, newest := e.Projection(), &e.Samples[len(e.Samples)-1]
	if !p.Adapted || newest.Viewer != e.Shown.Viewer {
		return uplink.Pack(nil, p, value)
	}
	row, blobs := slices.Clone(e.Row(newest)), newest.AppendBlobs(nil)
	p.Quantize(value, row, nil)
	for i := range blobs {
		if !p.SkipsIn(i) {
			blobs[i] = p.AppendBlob(nil, i, value, blobs[i], nil)
			continue
		}
		_ = p.SetBlob(value, i, blobs[i]) // the server refuses it if it is malformed
		p.SetRefs(value, e.Refs())
	}
	return uplink.PackRow(nil, p.Layout, row, blobs), row
}

// carryDelegations follows a move to another server. It keeps what that has delegated from the start, as the game has it,
// and gives up the rest: a server that has failed never revokes it.
func (c *Client) carryDelegations(seamless bool) {
	c.delegations = slices.DeleteFunc(c.delegations, func(d *delegation) bool {
		e := d.entity
		if e.Left != 0 {
			delete(c.delegationOf, e)
			return true
		}
		c.notePose(e)
		newest := &e.Samples[len(e.Samples)-1]
		if !seamless || !newest.Delegated || newest.OldestBaseline != e.Born || newest.Viewer != e.Shown.Viewer {
			c.interpolator.ReleaseControl(e)
			delete(c.delegationOf, e)
			return true
		}
		d.baseline, e.Shown.OldestBaseline = newest.OldestBaseline, newest.OldestBaseline
		d.offset = make([]float64, len(e.Drawn()))
		e.Layout(newest).Pose(e.Row(newest), d.offset)
		c.beginFade(d, 4) // the server's copy has stood still for twice as long
		return false
	})
}
