package interpolate

import (
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// A client that moves to a server with another schema draws with a new Interpolator. An entity that was on screen keeps
// its ID and its memory if it enters in that one's first Draw, and its type needs no more room than it had.

// A Screen is what an Interpolator leaves to its successor.
type Screen struct {
	lastID   uint64
	entities []carried
	// byIdentity has indexes of entities.
	byIdentity map[uint64]int
}

type carried struct {
	*RenderedEntity
	binding *bind.Binding
	// successor is set once the entity has entered again, and was is then its value before.
	successor *RenderedEntity
	was       unsafe.Pointer
}

// TakeScreen ends an Interpolator, and empties its views. Call it before they are bound anew.
func (ip *Interpolator) TakeScreen() *Screen {
	s := &Screen{lastID: ip.lastID, byIdentity: map[uint64]int{}}
	for _, v := range ip.Views {
		for _, e := range v.All {
			if e.Born != 0 {
				s.byIdentity[e.Identity] = len(s.entities)
			}
			s.entities = append(s.entities, carried{RenderedEntity: e, binding: v.Binding})
		}
		*v = TypeView{Binding: v.Binding, Version: v.Version + 1}
	}
	return s
}

// CarryOn has a new Interpolator follow another's Screen, with all that its replica has.
func (ip *Interpolator) CarryOn(s *Screen) {
	ip.lastID, ip.screen = s.lastID, s
	ip.SwitchReplica(ip.replica, false)
	ip.former = map[uint64]wire.NetID{}
	for src := range ip.replica.Appearances() {
		if i, found := s.byIdentity[src.Identity]; found && src.Left == 0 {
			ip.former[s.entities[i].ID] = wire.NetID{Slot: src.Slot, Born: src.Born}
		}
	}
}

// reuse gives an entering entity its predecessor's ID and value, if it can.
func (s *Screen) reuse(e *RenderedEntity) bool {
	i, found := s.byIdentity[e.Identity]
	if !found || e.Born == 0 {
		return false
	}
	c, binding := &s.entities[i], e.view.Binding
	if c.view != e.view || c.successor != nil || binding.IsWide() && binding.Go != c.binding.Go {
		return false
	}
	c.successor, c.was = e, binding.New(1)
	binding.Copy(c.was, c.Value)
	c.binding.ZeroDescribed(c.Value)
	e.ID, e.ShownAs, e.Value = c.ID, c.ID, c.Value
	return true
}

// end follows the first Draw. Any field of an entity that has stayed may have changed.
func (s *Screen) end() {
	for _, c := range s.entities {
		if c.successor == nil {
			c.view.Despawned = append(c.view.Despawned, c.RenderedEntity)
			continue
		}
		c.view.beginChange(&RenderedEntity{ID: c.ID, Value: c.was})
		c.view.endChange(c.successor)
	}
}
