package interpolate

import (
	"slices"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// A prediction can change or destroy an entity that stays on the timeline. The timeline goes on underneath, as if it had
// not: the override is put on after each Draw, and taken off before the next.

// An Override is the parts of an entity that show a predicted value.
type Override struct {
	Entity *RenderedEntity
	// shown is on screen, in place of covered and the parent that the timeline has given it.
	shown, covered bind.Values
	parent         *RenderedEntity
	lifted         bool
	// A reliable field must show each of the server's values. foreseen are those that it has shown ahead of the server.
	// Once another comes, the field is among the uncovered.
	foreseen  []bind.PartValue
	uncovered bind.Values
}

const maxForeseen = 256

// Lift gives the entity back its own values.
func (ip *Interpolator) Lift(o *Override) {
	if o.shown != nil && !o.lifted {
		o.covered.WriteTo(o.Entity.Value)
		o.lifted = true
		if _, attaches := o.shown.Parent(); attaches {
			ip.setParent(o.Entity, o.parent)
		}
	}
}

// Begin notes that some parts of the entity's value are on screen already, as the override's.
func (ip *Interpolator) Begin(o *Override, parts bind.Values) {
	ip.saved = o.Entity.view.Binding.Save(ip.saved, o.Entity.Value)
	o.shown, o.lifted = ip.saved.Select(parts.Has), true
}

// KeepPlace has the entity's next handover start from the pose and the parent that the override last showed.
func (ip *Interpolator) KeepPlace(o *Override) {
	e := o.Entity
	ip.wake(e)
	e.projection.SetMotions(e.drawn, o.shown)
	if id, attaches := o.shown.Parent(); attaches {
		ip.setParent(e, ip.Find(id))
	}
}

// EndFade follows a Draw, and has the timeline make at once what is left of a correction.
func (ip *Interpolator) EndFade(e *RenderedEntity) {
	if ip.Time < e.fadeEnd && !e.controlled && !e.gone {
		ip.wake(e)
		e.fadeEnd = 0
		copy(e.drawn, ip.poseAt(e, ip.Time))
		e.projection.SetPose(e.Value, e.drawn)
	}
}

// Apply follows a Draw. It shows values, which may be none, in place of those that the override last had.
func (ip *Interpolator) Apply(o *Override, values bind.Values) {
	e := o.Entity
	if e.gone {
		o.shown.WriteTo(e.Value)
		return
	}
	for _, c := range e.view.Changes {
		if c.ID == e.ID {
			o.mask(c)
		}
	}
	ip.saved, values = e.view.Binding.Save(ip.saved, e.Value), o.foresee(values).ClearRefs(func(id uint64) bool { return ip.byID[id] == nil })
	was := o.shown
	o.shown, o.covered, o.parent, o.lifted = values, ip.saved.Select(values.Has), e.parent, false
	ip.dropEmptyChanges(e)
	changed := ip.saved.Select(was.Has).With(values).Unlike(ip.saved.With(was))
	if !slices.ContainsFunc(changed, func(v bind.PartValue) bool { return v.Place != schema.InMotion }) {
		values.WriteTo(e.Value)
	} else {
		was.WriteTo(e.Value)
		e.view.beginChange(e)
		ip.saved.Select(was.Has).With(values).WriteTo(e.Value)
		e.view.endChange(e)
	}
	if id, attaches := values.Parent(); attaches {
		ip.setParent(e, ip.Find(id))
	}
	if len(changed) > 0 {
		if e.batched {
			ip.wake(e)
		}
		ip.noteMoved(e)
		ip.markMovedChildren()
	}
}

// mask has one of the timeline's changes tell what was on screen.
func (o *Override) mask(c Change) {
	b, before := o.Entity.view.Binding, o.shown
	if slices.ContainsFunc(o.shown, func(v bind.PartValue) bool { return v.Field.Reliable }) {
		for _, v := range b.Save(nil, c.New).Unlike(b.Save(nil, c.Old)) {
			if i := slices.IndexFunc(o.foreseen, v.Equal); i >= 0 {
				o.foreseen = slices.Delete(o.foreseen, i, i+1)
			} else if v.Field.Reliable && o.shown.Has(v) {
				o.uncovered = o.uncovered.With(bind.Values{v})
				o.shown = slices.DeleteFunc(slices.Clone(o.shown), o.uncovered.Has)
			}
		}
	}
	before.WriteTo(c.Old)
	o.shown.WriteTo(c.New)
}

// foresee returns those of some values that are to be shown.
func (o *Override) foresee(values bind.Values) bind.Values {
	values = slices.DeleteFunc(slices.Clone(values), o.uncovered.Has)
	for _, v := range values {
		if v.Field.Reliable && !slices.ContainsFunc(o.shown, v.Equal) {
			o.foreseen = append(o.foreseen[max(len(o.foreseen)+1-maxForeseen, 0):], v)
		}
	}
	return values
}

// dropEmptyChanges leaves out those of an entity's changes that an override has hidden.
func (ip *Interpolator) dropEmptyChanges(e *RenderedEntity) {
	b := e.view.Binding
	e.view.dropChanges(func(c Change) bool {
		if c.ID != e.ID {
			return false
		}
		differing := b.Save(nil, c.Old).Unlike(b.Save(nil, c.New))
		return !slices.ContainsFunc(differing, func(v bind.PartValue) bool { return v.Place != schema.InMotion })
	})
}

// Hidden reports whether a prediction has destroyed the entity.
func (e *RenderedEntity) Hidden() bool { return e.hidden }

// Hide follows a Draw. It has the game see an entity despawn, unless it has already.
func (ip *Interpolator) Hide(e *RenderedEntity) {
	if v := e.view; !e.hidden && !e.gone {
		e.hidden, v.Hidden = true, append(v.Hidden, e)
		if !slices.Contains(v.Spawned, e) {
			v.Despawned = append(v.Despawned, e)
		}
		v.Spawned = slices.DeleteFunc(v.Spawned, (*RenderedEntity).Hidden)
	}
}

// FinishHiding follows the calls of Hide. Entities that stay does not accept spawn again, with the same ID and value.
func (ip *Interpolator) FinishHiding(stay func(*RenderedEntity) bool) {
	for _, v := range ip.Views {
		if len(v.Hidden) == 0 {
			continue
		}
		v.All = slices.DeleteFunc(v.All, (*RenderedEntity).Hidden)
		v.Moved = slices.DeleteFunc(v.Moved, (*RenderedEntity).Hidden)
		v.Despawned = slices.DeleteFunc(v.Despawned, func(e *RenderedEntity) bool { return e.hidden && e.gone })
		v.dropChanges(func(c Change) bool { return ip.byID[c.ID] == nil || ip.byID[c.ID].hidden })
		v.Hidden = slices.DeleteFunc(v.Hidden, func(e *RenderedEntity) bool {
			if !e.gone && e.Left == 0 && !stay(e) {
				e.hidden, v.All, v.Spawned, v.Moved = false, append(v.All, e), append(v.Spawned, e), append(v.Moved, e)
			}
			return e.gone || !e.hidden
		})
	}
}
