package bind

import (
	"errors"
	"fmt"

	"github.com/afterimage/afterimage/internal/schema"
)

// A checker holds a description to the rules that span several fields.
type checker struct {
	use Use

	position, velocity, orientation, parent *schema.Field
}

// surroundings is what a field inherits from those that contain it.
type surroundings struct {
	inBlob, repeated, hidden, spawn bool
}

func check(t *schema.Type, use Use) error {
	c := checker{use: use}
	if err := c.field(t.Struct(), surroundings{}); err != nil {
		return err
	}
	if c.velocity != nil && (c.position == nil || c.position.Dims != c.velocity.Dims) {
		return inField(c.velocity.Name, errors.New("a velocity needs a position of the same size; tag one as position"))
	}
	return c.checkFamily(t)
}

func (c *checker) field(f *schema.Field, around surroundings) error {
	if around.inBlob && (f.Spawn || f.Audience != schema.ToEveryone) {
		return errors.New("a slice, map or large array travels whole; move the audience or spawn option to it")
	}
	around.spawn = around.spawn || f.Spawn
	around.hidden = around.hidden || f.Audience != schema.ToEveryone
	if around.spawn && f.Kind == schema.KindRef {
		return errors.New("a reference changes as its target comes and goes; remove spawn, or move the reference out")
	}
	if err := c.delivery(f, around); err != nil {
		return err
	}
	if err := c.role(f, around); err != nil {
		return err
	}
	for i := range f.Fields {
		if err := c.field(&f.Fields[i], around); err != nil {
			return inField(f.Fields[i].Name, err)
		}
	}
	if f.Elem != nil {
		around.repeated, around.inBlob = true, around.inBlob || !f.Flattens()
		if err := c.field(f.Elem, around); err != nil {
			return err
		}
	}
	return checkSize(f.Size())
}

func (c *checker) delivery(f *schema.Field, around surroundings) error {
	switch {
	case f.Press && c.use != ForInput:
		return errors.New("only an input has presses; remove press")
	case f.Press && (f.Kind != schema.KindBool || around.repeated):
		return errors.New("a press is a bool outside any container; remove press, or move it to one")
	case f.Reliable && c.use != ForEntity:
		return errors.New("only an entity has reliable fields; use press in an input, or Delivery for a message")
	case f.Reliable && (f.Lanes() == nil || f.Flattens() || f.IsFloat() && !f.Snap || around.inBlob || around.spawn):
		return errors.New("a reliable field is a bool, an integer, an enum or a float with snap; use a message instead")
	}
	return nil
}

func (c *checker) role(f *schema.Field, around surroundings) error {
	holder := map[schema.Role]**schema.Field{
		schema.Position: &c.position, schema.Velocity: &c.velocity,
		schema.Orientation: &c.orientation, schema.Parent: &c.parent,
	}[f.Role]
	switch {
	case f.Role == "":
		return nil
	case around.repeated || *holder != nil:
		return fmt.Errorf("a type has one %s; keep the option on a single field, outside any container", f.Role)
	case around.spawn || f.Snap:
		return fmt.Errorf("the %s always blends; remove spawn or snap", f.Role)
	case around.hidden && f.Role != schema.Velocity:
		return fmt.Errorf("whoever sees an entity receives its %s; remove the audience", f.Role)
	}
	*holder = f
	return nil
}

func checkSize(size schema.Size) error {
	switch {
	case size.MaxBytes() > schema.MaxPackedBytes:
		return fmt.Errorf("it packs to over %d MiB; lower len, or split it among entities", schema.MaxPackedBytes>>20)
	case size.Refs > schema.MaxRefs:
		return fmt.Errorf("it can hold over %d references; lower len, or split it among entities", schema.MaxRefs)
	}
	return nil
}
