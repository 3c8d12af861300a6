// Package describe reads the JSON by which a program with no Go types declares its game, and sets up a server or a client.
//
// A field has a type's name and the text of a net tag. Each becomes a Go struct's field, so that the one reader of tags
// serves both. Start reading at Read.
package describe

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// A Game is a compiled description.
type Game struct {
	Registry *registry.Registry
	// IntBytes has the declared size of each integer. Any other takes the least that holds its range.
	IntBytes map[*schema.Field]uintptr
}

type description struct {
	Name              string
	TickRate, Version int
	Retired, Optional []string
	Strings           map[string][]string
	Entities          []entity
	Inputs            []input
	Messages          []message
}

type entity struct {
	Name                                  string
	Fields                                []field
	Smoothing                             string
	Prediction                            schema.Prediction
	MaxExtrapolation, Interval, Heartbeat Seconds
	ViewRadius, Priority                  float32
	AlwaysVisible, Private                bool
}

type input struct {
	Name                   string
	Fields                 []field
	RepeatFor, MaxPressAge Seconds
}

type message struct {
	Name, Channel string
	Fields, Reply []field
	Delivery      schema.Delivery
	Sender        schema.Sender
	MaxBytes      int
	Echo          bool
}

// Seconds is a time as JSON and C give it.
type Seconds float64

// Duration holds a time to a century either way, so that it cannot overflow.
func (s Seconds) Duration() time.Duration {
	const century = 3e9
	return time.Duration(math.Round(min(max(float64(s), -century), century) * 1e9))
}

// decode refuses a key that it does not know, since that is most likely a misspelling.
func decode(text string, into any) error {
	decoder := json.NewDecoder(strings.NewReader(strings.TrimPrefix(text, "\ufeff")))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", 1+strings.Count(text[:min(int(syntax.Offset), len(text))], "\n"), err)
	}
	if err == nil && decoder.More() {
		return errors.New("more follows the end of the JSON")
	}
	return err
}

// Import takes a Go game's schema, as json.Marshal gives it.
func Import(text string) (Game, error) {
	var described schema.Schema
	if err := decode(text, &described); err != nil {
		return Game{}, fmt.Errorf("this is not an exported schema: %w", err)
	}
	r, err := registry.FromDescription(&described, registry.ServerSettings{})
	return Game{Registry: r}, err
}

// Read compiles a description.
func Read(text string) (Game, error) {
	var d description
	if err := decode(text, &d); err != nil {
		return Game{}, fmt.Errorf("the description is not valid: %w", err)
	}
	c := compiler{
		described: schema.Schema{Name: d.Name, TickRate: d.TickRate, Version: d.Version, Retired: d.Retired, Optional: d.Optional},
		settings:  registry.ServerSettings{Entities: map[string]registry.Settings{}, Inputs: map[string]registry.InputSettings{}},
		intBytes:  map[*schema.Field]uintptr{},
	}
	for _, name := range slices.Sorted(maps.Keys(d.Strings)) {
		c.described.Tables = append(c.described.Tables, schema.Table{Name: name, Entries: d.Strings[name]})
	}
	if err := cmp.Or(each(d.Entities, c.addEntity), each(d.Inputs, c.addInput), each(d.Messages, c.addMessage)); err != nil {
		return Game{}, err
	}
	r, err := registry.FromDescription(&c.described, c.settings)
	return Game{r, c.intBytes}, err
}

func each[T any](list []T, add func(T) error) error {
	if len(list) > schema.MaxTypes {
		return fmt.Errorf("there are over %d types", schema.MaxTypes)
	}
	for _, item := range list {
		if err := add(item); err != nil {
			return err
		}
	}
	return nil
}

type compiler struct {
	described schema.Schema
	settings  registry.ServerSettings
	intBytes  map[*schema.Field]uintptr
}

var smoothings = map[string]schema.SmoothingMode{
	"": schema.Extrapolate, "extrapolate": schema.Extrapolate, "interpolate": schema.Interpolate, "snap": schema.Snap,
}

func (c *compiler) addEntity(e entity) error {
	mode, known := smoothings[e.Smoothing]
	if !known {
		return schema.InField(e.Name, fmt.Errorf("the smoothing %.60q is not extrapolate, interpolate or snap", e.Smoothing))
	}
	if !slices.Contains([]schema.Prediction{schema.PredictedByNone, schema.PredictedByOwner, schema.PredictedByAll}, e.Prediction) {
		return schema.InField(e.Name, fmt.Errorf("the prediction %.60q is not owner or all", e.Prediction))
	}
	t, err := c.describe(e.Name, e.Fields, schema.ForEntity)
	if err != nil {
		return err
	}
	t.Prediction, t.Smoothing = e.Prediction, schema.Smoothing{Mode: mode, CoastSeconds: float64(e.MaxExtrapolation)}
	c.described.Entities = append(c.described.Entities, t)
	c.settings.Entities[e.Name] = registry.Settings{
		ViewRadius: e.ViewRadius, Priority: e.Priority, AlwaysVisible: e.AlwaysVisible, Private: e.Private,
		Interval: e.Interval.Duration(), Heartbeat: e.Heartbeat.Duration(),
	}
	return nil
}

func (c *compiler) addInput(in input) error {
	t, err := c.describe(in.Name, in.Fields, schema.ForInput)
	c.described.Inputs = append(c.described.Inputs, t)
	c.settings.Inputs[in.Name] = registry.InputSettings{RepeatFor: in.RepeatFor.Duration(), MaxPressAge: in.MaxPressAge.Duration()}
	return err
}

func (c *compiler) addMessage(m message) (err error) {
	described := schema.Message{
		Delivery: cmp.Or(m.Delivery, schema.Reliable), Sender: cmp.Or(m.Sender, schema.ServerOnly),
		Channel: c.described.ChannelIndex(m.Channel), MaxBytes: m.MaxBytes, Echo: m.Echo,
	}
	described.Body, err = c.describe(m.Name, m.Fields, schema.ForMessage)
	if err == nil && m.Reply != nil {
		described.Sender = cmp.Or(m.Sender, schema.Anyone)
		described.Reply, err = c.describe(m.Name, m.Reply, schema.ForMessage)
	}
	c.described.Messages = append(c.described.Messages, described)
	return err
}
