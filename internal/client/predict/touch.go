package predict

import (
	"bytes"
	"cmp"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// A step gets the drawn value of an entity that is no member, with the edits of earlier ticks. When it ends, what it has
// changed becomes an edit, and the value is put back.

// maxCopiedBytes bounds the values that are checked for changes although the step only asked to read them.
const maxCopiedBytes = 512

// A touch is the running step's access to one entity.
type touch struct {
	entity *interpolate.RenderedEntity
	// With deep set, drawn and before hold every part: without the earlier edits, and with them.
	deep          bool
	drawn, before bind.Values
	// shallow is otherwise a copy of the struct, if that is small.
	shallow                 unsafe.Pointer
	destroyed, wasDestroyed bool
}

func (p *Predictor) bindingOf(e *interpolate.RenderedEntity) *bind.Binding {
	return p.interpolator.Views[e.Type.Index].Binding
}

// touch returns a pointer that holds until the next call.
func (p *Predictor) touch(e *interpolate.RenderedEntity, changes bool) *touch {
	if e.Mark >= len(p.touches) || p.touches[e.Mark].entity != e {
		e.Mark = len(p.touches)
		p.touches = slices.Grow(p.touches, 1)[:e.Mark+1]
		p.beginTouch(&p.touches[e.Mark], e)
	}
	t := &p.touches[e.Mark]
	if changes && !t.deep {
		p.deepen(t)
	}
	return t
}

func (p *Predictor) beginTouch(t *touch, e *interpolate.RenderedEntity) {
	*t = touch{entity: e, drawn: t.drawn, before: t.before}
	b, spare := p.bindingOf(e), &p.types[e.Type.Index].spare
	if log := p.logOf[e]; log != nil {
		sum := log.sum()
		t.deep, t.drawn, t.destroyed, t.wasDestroyed = true, b.Save(t.drawn, e.Value), sum.destroyed, sum.destroyed
		sum.values.WriteTo(e.Value)
		t.before = b.Save(t.before, e.Value)
	} else if b.Go.Size() <= maxCopiedBytes {
		if len(*spare) == 0 {
			*spare = append(*spare, b.New(1))
		}
		t.shallow, *spare = (*spare)[len(*spare)-1], (*spare)[:len(*spare)-1]
		b.Copy(t.shallow, e.Value)
	}
}

func (p *Predictor) deepen(t *touch) {
	b, value := p.bindingOf(t.entity), cmp.Or(t.shallow, t.entity.Value)
	t.deep, t.drawn, t.before = true, b.Save(t.drawn, value), b.Save(t.before, value)
}

// endTouches follows each step.
func (p *Predictor) endTouches() {
	for i := range p.touches {
		t := &p.touches[i]
		e, b := t.entity, p.bindingOf(t.entity)
		if t.shallow != nil {
			size := b.Go.Size()
			if !t.deep && !bytes.Equal(unsafe.Slice((*byte)(t.shallow), size), unsafe.Slice((*byte)(e.Value), size)) {
				p.deepen(t)
			}
			p.types[e.Type.Index].spare = append(p.types[e.Type.Index].spare, t.shallow)
		}
		if t.deep {
			p.endTouch(t)
		}
		t.entity = nil
	}
	p.touches = p.touches[:0]
}

func (p *Predictor) endTouch(t *touch) {
	e := t.entity
	p.after = p.bindingOf(e).Save(p.after, e.Value)
	t.drawn.Unlike(p.after).WriteTo(e.Value)
	made := edit{tick: p.running, destroyed: t.destroyed && !t.wasDestroyed}
	made.values = slices.DeleteFunc(p.after.Unlike(t.before), func(v bind.PartValue) bool { return v.Unpredicted })
	if p.pass != Preview && (made.destroyed || len(made.values) > 0) {
		p.addEdit(t.entity, made)
	}
}
