package registry

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// maxAmount is the longest distance whose square still fits a float32.
const maxAmount = 1e18

// IsAmount is false for a distance or a weight that is negative, huge or not a number.
func IsAmount(v float32) bool { return v >= 0 && v < maxAmount }

// AddTable declares a table of strings.
func (r *Registry) AddTable(name string, entries []string) {
	r.mustBeOpen()
	r.types.Described.Tables = append(r.types.Described.Tables, schema.Table{Name: name, Entries: slices.Clone(entries)})
}

// Edit returns the description, for a change to what concerns no type.
func (r *Registry) Edit() *schema.Schema {
	r.mustBeOpen()
	return &r.types.Described
}

// AddEntity declares an entity type. head has all of its description but the fields, and may have no name.
func (r *Registry) AddEntity(values bind.ValueType, head schema.Type, settings Settings) *Entity {
	t := r.addEntity(r.describe(values, &head, schema.ForEntity), settings)
	r.types.Described.Entities = append(r.types.Described.Entities, &head)
	return t
}

// AddInput declares an input type.
func (r *Registry) AddInput(values bind.ValueType, name string) *Declared {
	t := r.addInput(r.describe(values, &schema.Type{Name: name}, schema.ForInput))
	r.types.Described.Inputs = append(r.types.Described.Inputs, t.Type)
	return t
}

// ConfigureInput replaces the default settings of an input type.
func (r *Registry) ConfigureInput(t *Declared, settings InputSettings) {
	r.mustBeOpen()
	r.types.InputSettings[t.Index] = settings
	r.describers = append(r.describers, func() error {
		return schema.InField(t.Type.Name, checkDurations(settings.RepeatFor, settings.MaxPressAge))
	})
}

// AddMessage declares a message type. head has all of its description but the body and the channel.
func (r *Registry) AddMessage(values bind.ValueType, name, channel string, head schema.Message) *Message {
	t := r.addMessage(r.describe(values, &schema.Type{Name: name}, schema.ForMessage))
	head.Body, head.Channel = t.Type, r.types.Described.ChannelIndex(channel)
	r.types.Described.Messages = append(r.types.Described.Messages, head)
	return t
}

// AddTransfer declares a transfer type, which only servers know of.
func (r *Registry) AddTransfer(name string) {
	r.mustBeOpen()
	if name == "" || slices.Contains(r.transfers, name) {
		r.describers = append(r.describers, func() error {
			return fmt.Errorf("the transfer type %q needs a Name of its own", name)
		})
	}
	r.transfers = append(r.transfers, name)
}

// AddReply makes a request of a message type.
func (r *Registry) AddReply(t *Message, values bind.ValueType) {
	t.Reply = r.describe(values, new(schema.Type), schema.ForMessage)
	r.types.Described.Messages[t.Index].Reply = t.Reply.Type
}

func (r *Registry) mustBeOpen() {
	if r.sealed {
		panic("afterimage: declare all of a schema before making a server or client from it")
	}
}

// describe leaves the reading of tags to Compile, by when all the tables are known.
func (r *Registry) describe(values bind.ValueType, head *schema.Type, use schema.Use) *bind.Binding {
	r.mustBeOpen()
	b := &bind.Binding{ValueType: values, Type: head}
	r.describers = append(r.describers, func() error {
		described, err := bind.Describe(b.Go, bind.Options{
			Name: head.Name, Ref: r.ref, Tables: r.types.Described.Tables, Prediction: head.Prediction, Use: use,
		})
		if err == nil {
			head.Name, head.Fields = described.Name, described.Fields
		}
		return err
	})
	return b
}

func (r *Registry) addEntity(b *bind.Binding, settings Settings) *Entity {
	t := &Entity{Declared{b, &r.types, len(r.types.Entities)}, settings}
	r.describers = append(r.describers, func() error {
		return schema.InField(b.Type.Name, settings.check(time.Duration(math.Round(b.Type.Smoothing.CoastSeconds*1e9))))
	})
	r.types.Entities = append(r.types.Entities, t)
	return t
}

func (r *Registry) addInput(b *bind.Binding) *Declared {
	t := &Declared{b, &r.types, len(r.types.Inputs)}
	r.types.Inputs = append(r.types.Inputs, t)
	r.types.InputSettings = append(r.types.InputSettings, InputSettings{})
	return t
}

func (r *Registry) addMessage(b *bind.Binding) *Message {
	t := &Message{Declared: Declared{b, &r.types, len(r.types.Messages)}}
	r.types.Messages = append(r.types.Messages, t)
	return t
}

func checkDurations(durations ...time.Duration) error {
	for _, d := range durations {
		if d < 0 {
			return errors.New("a duration in its config is negative")
		}
		if d > 0 && d < time.Microsecond {
			return errors.New("a duration in its config is under a microsecond; multiply it by a unit, such as time.Millisecond")
		}
	}
	return nil
}

func (s *Settings) check(maxExtrapolation time.Duration) error {
	if err := checkDurations(maxExtrapolation, s.Interval, s.Heartbeat); err != nil {
		return err
	}
	if !IsAmount(s.ViewRadius) || !IsAmount(s.Priority) {
		return errors.New("the ViewRadius and Priority must be finite and not negative")
	}
	return nil
}

// MustBeIn guards against a type's use with a server or a client of another schema.
func (t *Declared) MustBeIn(types *Types) {
	if t.Of != types && t.Of != types.standsFor {
		panic(fmt.Sprintf("afterimage: this type was declared in schema %q, not in the one in use", t.Of.Described.Name))
	}
}
