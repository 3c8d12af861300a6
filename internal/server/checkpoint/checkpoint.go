// Package checkpoint is the stored form of entities and players: a region's checkpoint, a handover to another, or a lone
// server's save. Everything is matched by name, so a bundle opens in a build whose types have gained or lost fields.
//
// A bundle is the bytes "AIMC", its Version in one byte, and a deflate stream of persist values: the Manifest, and for
// each entity its Entity, its value and, if it has one, its detached value. Start reading at Write, or for saves at Take.
package checkpoint

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/protocol/deflate"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/world"
)

// Version changes when an older release would misread a bundle. Every earlier one must stay readable.
const Version = 1

const (
	magic    = "AIMC"
	maxBytes = math.MaxInt32 // before compression
)

// A Manifest is all of a bundle but its entities.
type Manifest struct {
	Tick     int64
	Players  []server.PlayerState
	Entities int
	// Marks, in a checkpoint, has the last handover from each region that it includes.
	Marks     map[int]uint64
	Transfers []server.Transfer
	// Build is that of a region's server. Routing is the region's own record of the messages that are under way.
	Build   int64
	Routing []byte
	// Final is set for the last checkpoint of a holder that stops as planned.
	Final bool
	// Lone is only in a save.
	Lone Lone
}

// Facts are what a game has set for an entity, beyond its value.
type Facts struct {
	// Epoch counts the times that it has been handed over. Of two versions of an entity, the higher is the newer.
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

// FactsOf returns the Facts of an entity.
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
		e.ChangeAccess(func(a *world.Access) {
			*a = world.Access{Owner: f.Owner, Zones: f.Zones, Team: f.Team, Private: f.Private}
		})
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

// An Entity is the header of one entity in a bundle.
type Entity struct {
	ID     uint64
	Type   string
	Facts  Facts
	Asleep bool
	// Attached says that a second value follows: the entity as it would be if its parent were gone.
	Attached bool
	// Sibling, in a save, orders the children of one parent.
	Sibling int32
	Grant   server.Grant
	// Unknown is what a server of an older build has carried for a newer one.
	Unknown persist.Unknown
}

// An Item is an Entity with its values, which are addressable.
type Item struct {
	Entity
	Kind            int
	Value, Detached reflect.Value
}

// A Bundle is a checkpoint or a handover, as read.
type Bundle struct {
	Manifest
	Items []*Item
	// Dropped names the fields that held a value, and that this build lacks.
	Dropped []string
}

var deflaters = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	return w
}}

// Write encodes a bundle in scratch, and returns a function that compresses it, which any goroutine may call.
// describe fills in the i-th of the Manifest's entities.
func Write(scratch *persist.Writer, m *Manifest, describe func(i int, item *Item)) (compress func() []byte, err error) {
	scratch.Reset()
	scratch.Put(reflect.ValueOf(m).Elem())
	item := new(Item)
	for i := range m.Entities {
		describe(i, item)
		scratch.Put(reflect.ValueOf(&item.Entity).Elem())
		scratch.Put(item.Value)
		if item.Attached {
			scratch.Put(item.Detached)
		}
	}
	if len(scratch.Bytes) > maxBytes {
		scratch.Err = errors.New("it takes over 2 GiB, and could not be read again")
	}
	plain := slices.Clone(scratch.Bytes)
	return func() []byte {
		out := bytes.NewBuffer(append([]byte(magic), Version))
		deflater := deflaters.Get().(*flate.Writer)
		defer deflaters.Put(deflater)
		deflater.Reset(out)
		_, _ = deflater.Write(plain) // a Buffer takes everything
		_ = deflater.Close()
		return out.Bytes()
	}, scratch.Err
}

// Read opens a region's bundle. types go by kind, and are matched by name. A value that a newer build has added at the
// end of an enum keeps its number, so that it is whole when it returns there.
func Read(data []byte, types []server.Unrestricted) (*Bundle, error) { return read(data, types, true) }

func read(data []byte, types []server.Unrestricted, keepAppended bool) (*Bundle, error) {
	rest, ok := bytes.CutPrefix(data, []byte(magic))
	switch {
	case !ok || len(rest) == 0 || rest[0] == 0:
		return nil, errors.New("it is not a checkpoint or a handover")
	case rest[0] > Version:
		return nil, fmt.Errorf("it has format version %d, and this server reads up to %d; update the server",
			rest[0], Version)
	}
	plain, err := deflate.Decompress(rest[1:], maxBytes)
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	r, bundle := persist.NewReader(plain), new(Bundle)
	r.KeepAppended = keepAppended
	if err := r.Get(reflect.ValueOf(&bundle.Manifest).Elem()); err != nil {
		return nil, err
	}
	for range bundle.Entities {
		item, err := readItem(r, types)
		if err != nil {
			return nil, err
		}
		bundle.Items = append(bundle.Items, item)
	}
	bundle.Dropped = slices.Sorted(maps.Keys(r.Dropped))
	return bundle, nil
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
	earlier := item.Unknown
	var err error
	if item.Unknown, err = r.GetKeeping(item.Value, earlier); item.Attached && err == nil {
		item.Detached = reflect.New(types[item.Kind].Go).Elem()
		_, err = r.GetKeeping(item.Detached, earlier)
	}
	if err != nil {
		return nil, fmt.Errorf("a %s cannot be read: %w", item.Type, err)
	}
	return item, nil
}
