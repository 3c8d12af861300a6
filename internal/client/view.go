package client

import (
	"unsafe"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/predict"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// A View holds the entities of one type, as they are at the render time.
type View struct {
	client    *Client
	of        *registry.Entity
	index     int // of the server's type, or absent
	drawn     *interpolate.TypeView
	predicted *predict.TypeSet // or nil
	peeked    unsafe.Pointer   // scratch space
}

// View returns a type's entities.
func (c *Client) View(t *registry.Entity) *View {
	t.MustBeIn(c.own)
	return c.ownViews[t.Index]
}

// Client returns the client that the view belongs to.
func (v *View) Client() *Client { return v.client }

// Drawn returns the lists of entities and of the last Update's events, for loops to read.
func (v *View) Drawn() *interpolate.TypeView { return v.drawn }

func (v *View) find(e uint64) *interpolate.RenderedEntity {
	if found := v.findAny(e); found != nil && !found.Hidden() {
		return found
	}
	return nil
}

// findAny also finds what a prediction has destroyed.
func (v *View) findAny(e uint64) *interpolate.RenderedEntity {
	if found := v.client.interpolator.Find(e); found != nil && found.Type.Index == v.index {
		return found
	}
	return nil
}

// Get returns an entity's value, or nil.
func (v *View) Get(e uint64) unsafe.Pointer {
	if found := v.find(e); found != nil {
		return found.Value
	}
	return nil
}

// Transform returns where an entity is drawn in the world, or the origin.
func (v *View) Transform(e uint64) geom.Transform { return v.find(e).World().Geom() }

// Newest writes an entity's latest sample into a zero value, and returns its tick.
func (v *View) Newest(e uint64, value unsafe.Pointer) (tick int64, ok bool) {
	found := v.find(e)
	if found == nil || len(found.Samples) == 0 {
		return 0, false
	}
	wide := v.of.Widen(value)
	tick, err := v.client.interpolator.Newest(found, wide)
	v.of.Narrow(value, wide)
	return tick, err == nil
}
