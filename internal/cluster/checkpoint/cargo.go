// Package checkpoint is the stored form of entities and players: a region's checkpoint, or what it hands to another.
//
// A load is the bytes "AIMC", its Version in one byte, and then a deflate stream of stow values: the Manifest, and for
// each entity its Entity, its value and, if it has one, its detached value. All is matched by name, so a load opens
// in a build whose types have gained or lost fields.
package checkpoint

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/world"
)

// Version changes when an older release would misread a load. Every earlier one must stay readable.
const Version = 1

const (
	magic = "AIMC"
	// maxBytes bounds a load once it is inflated.
	maxBytes = 1<<31 - 1
)

// A Manifest is all of a load but its entities.
type Manifest struct {
	Tick     int64
	Players  []server.PlayerState
	Entities int
	// Marks, in a checkpoint, has the last handover from each region that it includes.
	Marks map[int]uint64
}

// Facts are what a game has set for an entity, beyond its value.
type Facts struct {
	// Epoch counts the times that it has been handed over. Of two accounts of an entity, the higher is the newer.
	Epoch         uint32
	Owner         uint64
	Zones         []string
	Team          string
	Private       bool
	AlwaysVisible bool
	Extent        float32
	Priority      float32
	Interval      int32
	Origin        world.Origin
}

// FactsOf returns an entity's.
func FactsOf(e *world.Entity, epoch uint32) Facts {
	a := &e.Access
	return Facts{epoch, a.Owner, a.Zones, a.Team, a.Private, e.Global(), e.Extent, e.Priority, e.Interval, e.Origin}
}

// Equal compares every fact.
func (f *Facts) Equal(g *Facts) bool {
	return f.sameAccess(g) && f.Epoch == g.Epoch && f.AlwaysVisible == g.AlwaysVisible && f.Extent == g.Extent &&
		f.Priority == g.Priority && f.Interval == g.Interval && f.Origin == g.Origin
}

func (f *Facts) sameAccess(g *Facts) bool {
	return f.Owner == g.Owner && slices.Equal(f.Zones, g.Zones) && f.Team == g.Team && f.Private == g.Private
}

// Apply undoes FactsOf.
func (f *Facts) Apply(w *world.World, e *world.Entity) {
	was := FactsOf(e, f.Epoch)
	if !f.sameAccess(&was) {
		e.Access = world.Access{Owner: f.Owner, Zones: f.Zones, Team: f.Team, Private: f.Private}
		w.Invalidate(e)
	}
	if f.AlwaysVisible != was.AlwaysVisible {
		w.SetGlobal(e, f.AlwaysVisible)
	}
	if f.Extent != was.Extent {
		w.SetExtent(e, f.Extent)
	}
	w.SetPacing(e, f.Interval, f.Priority)
	e.Origin = f.Origin
}

// An Entity is one of a load.
type Entity struct {
	ID     uint64
	Type   string
	Facts  Facts
	Asleep bool
	// Attached says that a second value follows: the entity as it would be if its parent were gone.
	Attached bool
}

// An Item is an Entity with its values, which are addressable.
type Item struct {
	Entity
	Kind            int
	Value, Detached reflect.Value
}

// A Load is a checkpoint or a handover, as read.
type Load struct {
	Manifest
	Items []*Item
}

var deflaters = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	return w
}}

// A Packer writes a load.
type Packer struct{ w persist.Writer }

// Begin starts a load. Follow it with an Add for each of its entities.
func (p *Packer) Begin(m *Manifest) {
	p.w.Reset()
	p.w.Put(reflect.ValueOf(m).Elem())
}

// Add appends an entity.
func (p *Packer) Add(item *Item) {
	p.w.Put(reflect.ValueOf(&item.Entity).Elem())
	if p.w.Put(item.Value); item.Attached {
		p.w.Put(item.Detached)
	}
}

// End returns a function that compresses the load, which any goroutine may call.
func (p *Packer) End() (seal func() []byte, err error) {
	plain := slices.Clone(p.w.Bytes)
	return func() []byte {
		out := bytes.NewBuffer(append([]byte(magic), Version))
		deflater := deflaters.Get().(*flate.Writer)
		defer deflaters.Put(deflater)
		deflater.Reset(out)
		_, _ = deflater.Write(plain) // a Buffer takes everything
		_ = deflater.Close()
		return out.Bytes()
	}, p.w.Err
}

// Read opens a load. types go by kind, and are matched by name.
func Read(data []byte, types []server.Unrestricted) (*Load, error) {
	rest, ok := bytes.CutPrefix(data, []byte(magic))
	switch {
	case !ok || len(rest) == 0 || rest[0] == 0:
		return nil, errors.New("it is not a checkpoint or a handover")
	case rest[0] > Version:
		return nil, fmt.Errorf("it has format version %d, and this server reads up to %d; update the server",
			rest[0], Version)
	}
	plain, err := inflate(rest[1:])
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	r, load := persist.NewReader(plain), new(Load)
	if err := r.Get(reflect.ValueOf(&load.Manifest).Elem()); err != nil {
		return nil, err
	}
	for range load.Entities {
		item, err := readItem(r, types)
		if err != nil {
			return nil, err
		}
		load.Items = append(load.Items, item)
	}
	return load, nil
}

var inflaters = sync.Pool{New: func() any { return flate.NewReader(bytes.NewReader(nil)) }}

func inflate(data []byte) ([]byte, error) {
	inflater := inflaters.Get().(io.Reader)
	defer inflaters.Put(inflater)
	if err := inflater.(flate.Resetter).Reset(bytes.NewReader(data), nil); err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(inflater, maxBytes))
}

func readItem(r *persist.Reader, types []server.Unrestricted) (*Item, error) {
	item := new(Item)
	if err := r.Get(reflect.ValueOf(&item.Entity).Elem()); err != nil {
		return nil, err
	}
	item.Kind = slices.IndexFunc(types, func(t server.Unrestricted) bool { return t.Name == item.Type })
	if item.Kind < 0 {
		return nil, fmt.Errorf("it holds a %s, which the schema lacks; declare the type again, and destroy them first",
			item.Type)
	}
	item.Value = reflect.New(types[item.Kind].Go).Elem()
	err := r.Get(item.Value)
	if item.Attached && err == nil {
		item.Detached = reflect.New(types[item.Kind].Go).Elem()
		err = r.Get(item.Detached)
	}
	if err != nil {
		return nil, fmt.Errorf("a %s cannot be read: %w", item.Type, err)
	}
	return item, nil
}
