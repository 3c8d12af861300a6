package client

import (
	"fmt"
	"unsafe"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/predict"
)

// A Scope is what a predicted step may do to any entity. It has the server's methods of the same names.
type Scope struct{ client *Client }

// Scope returns the running step's access to the world.
func (c *Client) Scope() Scope { return Scope{c} }

func (s Scope) find(e uint64) *interpolate.RenderedEntity { return s.client.interpolator.Find(e) }

// Destroy ends an entity.
func (s Scope) Destroy(e uint64) { s.client.predictor.Destroy(s.find(e)) }

// Teleport marks a predicted entity's move as a jump.
func (s Scope) Teleport(e uint64) { s.client.predictor.Teleport(s.find(e)) }

// Sleep has Simulated skip a predicted entity.
func (s Scope) Sleep(e uint64) { s.client.predictor.Sleep(s.find(e)) }

// Attach makes child ride on parent, where it is.
func (s Scope) Attach(child, parent uint64) error {
	if err := s.client.predictor.Attach(s.find(child), s.find(parent)); err != nil {
		return fmt.Errorf("afterimage: cannot attach: %w", err)
	}
	return nil
}

// Detach leaves child where it is in the world.
func (s Scope) Detach(child uint64) { s.client.predictor.Detach(s.find(child)) }

// Transform returns an entity's place in the world, or the origin.
func (s Scope) Transform(e uint64) geom.Transform { return s.client.predictor.Place(s.find(e)).Geom() }

// InStep returns an entity's value for a step to change, or nil if the step cannot see it.
func (v *View) InStep(e uint64) unsafe.Pointer { return v.client.predictor.Get(v.findAny(e)) }

// PeekInStep returns a deep copy of what InStep would, in scratch space.
func (v *View) PeekInStep(e uint64) unsafe.Pointer {
	value := v.client.predictor.Peek(v.findAny(e))
	if value == nil {
		return nil
	} else if v.peeked == nil {
		v.peeked = v.of.New(1)
	}
	v.of.Copy(v.peeked, value)
	v.of.Unshare(v.peeked)
	return v.peeked
}

// AllInStep yields the values for reading, in the server's order.
func (v *View) AllInStep(yield func(uint64, unsafe.Pointer) bool) {
	if v.index == absent {
		return
	}
	p := v.client.predictor
	for _, e := range p.InOrder(v.index) {
		if value := p.Peek(e); value != nil && !yield(e.ID, value) {
			return
		}
	}
}

// Simulated yields the entities that the step is to move.
func (v *View) Simulated(yield func(uint64, unsafe.Pointer) bool) {
	if set := v.predicted; set != nil && v.index != absent {
		v.client.predictor.Simulated(set, func(m *predict.Member) bool { return yield(m.ID, m.Sim) })
	}
}

// SpawnBy predicts a spawn for the owner of another entity. It returns 0 if that is left to the server.
func (v *View) SpawnBy(by uint64, fill func(value unsafe.Pointer)) uint64 {
	if v.predicted == nil || v.index == absent || !v.client.owns(by) {
		return 0
	}
	m, isNew := v.client.predictor.Spawn(v.predicted)
	if m == nil {
		return 0
	}
	fill(m.Sim)
	if isNew {
		fill(m.Value)
	}
	return m.ID
}
