package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// A checker holds a description to the rules that span several fields.
type checker struct {
	use Use

	position, velocity, orientation, parent *Field
}

// surroundings is what a field inherits from those that contain it.
type surroundings struct {
	inBlob, repeated, hidden, spawn, keep, unpredicted bool
}

func checkRules(t *Type, use Use) error {
	c := checker{use: use}
	if err := c.field(t.Struct(), surroundings{}); err != nil {
		return err
	}
	if c.velocity != nil && (c.position == nil || c.position.Dims != c.velocity.Dims) {
		return InField(c.velocity.Name, errors.New("a velocity needs a position of the same size; tag one as position"))
	}
	return c.checkHierarchy(t)
}

func (c *checker) field(f *Field, around surroundings) error {
	if around.inBlob && (f.Spawn || f.Audience != ToEveryone) {
		return errors.New("a slice, map or large array travels whole; move the audience or spawn option to it")
	}
	around.spawn = around.spawn || f.Spawn
	around.keep = around.keep || f.Keep
	around.unpredicted = around.unpredicted || f.Unpredicted
	around.hidden = around.hidden || f.Audience != ToEveryone
	if around.spawn && f.Kind == KindRef {
		return errors.New("a reference changes as its target comes and goes; remove spawn, or move the reference out")
	}
	if err := cmp.Or(c.delivery(f, around), c.prediction(f, around), c.role(f, around)); err != nil {
		return err
	}
	for i := range f.Fields {
		if err := c.field(&f.Fields[i], around); err != nil {
			return InField(f.Fields[i].Name, err)
		}
	}
	if f.Elem == nil {
		return nil
	}
	around.repeated, around.inBlob = true, around.inBlob || !f.Flattens()
	return c.field(f.Elem, around)
}

func (c *checker) delivery(f *Field, around surroundings) error {
	switch {
	case f.Press && c.use != ForInput:
		return errors.New("only an input has presses; remove press")
	case f.Press && (f.Kind != KindBool || around.repeated):
		return errors.New("a press is a bool outside any container; remove press, or move it to one")
	case f.Keep && c.use != ForInput:
		return errors.New("only an input of a server can keep a value while its player is silent; remove keep")
	case f.Press && around.keep:
		return errors.New("a press lasts one tick, so keep cannot cover it; remove one, or move the press out")
	case f.Reliable && c.use != ForEntity:
		return errors.New("only an entity has reliable fields; use press in an input, or Delivery for a message")
	case f.Reliable && (f.Lanes() == nil || f.Flattens() || f.IsFloat() && !f.Snap || around.inBlob || around.spawn):
		return errors.New("a reliable field is a bool, an integer, an enum or a float with snap; use a message instead")
	}
	return nil
}

func (c *checker) prediction(f *Field, around surroundings) error {
	switch {
	case (f.Unpredicted || f.Threshold != 0) && c.use != ForEntity:
		return errors.New("only an entity is predicted; remove unpredicted and threshold")
	case f.Threshold != 0 && !(f.IsFloat() && f.Threshold > 0):
		return errors.New("a threshold is for a float, a vector, an angle or a rotation; write one above 0")
	case f.Threshold != 0 && around.unpredicted:
		return errors.New("an unpredicted field is never corrected; remove threshold or unpredicted")
	case f.Unpredicted && around.inBlob:
		return errors.New("a slice, map or large array is predicted whole; move the unpredicted option to it")
	case around.unpredicted && f.Role != "" && f.Role != Velocity:
		return fmt.Errorf("the %s is predicted with its entity; remove unpredicted, or give a threshold", f.Role)
	}
	return nil
}

func (c *checker) role(f *Field, around surroundings) error {
	holder := map[Role]**Field{
		Position: &c.position, Velocity: &c.velocity,
		Orientation: &c.orientation, Parent: &c.parent,
	}[f.Role]
	switch {
	case f.Role == "":
		return nil
	case around.repeated || *holder != nil:
		return fmt.Errorf("a type has one %s; keep the option on a single field, outside any container", f.Role)
	case around.spawn || f.Snap:
		return fmt.Errorf("the %s always blends; remove spawn or snap", f.Role)
	case around.hidden && f.Role != Velocity:
		return fmt.Errorf("whoever sees an entity receives its %s; remove the audience", f.Role)
	}
	*holder = f
	return nil
}

// checkHierarchy holds a type to what parents need. The parent is the first reference, so that any client can find it
// without decoding the containers that hold the others.
func (c *checker) checkHierarchy(t *Type) error {
	for _, f := range []*Field{c.parent, c.orientation} {
		if f != nil && c.position == nil {
			return InField(f.Name, fmt.Errorf("the %s needs a position; tag one as position", f.Role))
		}
	}
	if c.parent == nil {
		return nil
	}
	for viewer := range Viewer(Viewers) {
		parts := t.Parts(viewer)
		first := slices.IndexFunc(parts, func(p Part) bool { return p.Field.Size().Refs > 0 })
		if parts[first].Field.Role != Parent {
			return InField(c.parent.Name, errors.New("the parent must be the type's first reference; move it up"))
		}
	}
	return nil
}
