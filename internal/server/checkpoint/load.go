package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"

	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/world"
)

// CheckNew returns why a server cannot load a save, or nil.
func CheckNew(s *server.Server) error {
	switch w := s.Source().World; {
	case w.IsRegion():
		return errors.New("the server is a region, which is restored from its checkpoint")
	case s.Step().Tick != 0:
		return errors.New("the server has ticked already; only a new one can load")
	case w.Serial() != 0:
		return errors.New("the server has had entities already; build a new world in the step in which Step.Tick is 1")
	}
	return nil
}

// Load fills a new server from a save, and returns the Bundle's Dropped. It changes nothing until all has been checked.
func Load(s *server.Server, from io.Reader) (dropped []string, err error) {
	if err := CheckNew(s); err != nil {
		return nil, err
	}
	bundle, err := readSave(s, from)
	if err != nil {
		return nil, err
	}
	byIndex, err := indexItems(bundle)
	if err != nil {
		return nil, err
	}
	w := s.Source().World
	restore(w, bundle, byIndex)
	s.SkipTo(bundle.Tick)
	for i := range bundle.Transfers {
		s.AddTransfer(&bundle.Transfers[i])
	}

	if len(bundle.Dropped) > 0 {
		w.Config().Log.Warn("afterimage: the save holds fields that the game no longer has; they are dropped", "fields", bundle.Dropped)
	}
	if was, now := bundle.Lone.TickRate, w.Config().Cadence.TickRate; was != now {
		w.Config().Log.Warn("afterimage: the save has another tick rate, so timers in ticks change their length", "was", was, "now", now)
	}
	return bundle.Dropped, nil
}

func readSave(s *server.Server, from io.Reader) (*Bundle, error) {
	data, err := io.ReadAll(from)
	if err != nil {
		return nil, err
	}
	if data, err = unwrap(data); err != nil {
		return nil, err
	}
	var types []server.Unrestricted
	for _, t := range s.Types().Entities {
		types = append(types, server.Unrestricted{Name: t.Type.Name, Go: t.Go})
	}
	bundle, err := read(data, types, false)
	switch {
	case err != nil:
		return nil, err
	case bundle.Tick < 0 || bundle.Lone.SendRate <= 0:
		return nil, errors.New("it is damaged: its tick or its rate is impossible")
	case bundle.Lone.Serial > world.MaxSerial-2*ReservedIDs:
		return nil, errors.New("its world has used up its entity IDs")
	}
	return bundle, nil
}

func indexItems(bundle *Bundle) (map[uint64]*Item, error) {
	byIndex := make(map[uint64]*Item, len(bundle.Items))
	for _, item := range bundle.Items {
		index := item.ID % world.MaxEntities
		if index == world.NoEntity || byIndex[index] != nil || item.ID>>world.IndexBits > bundle.Lone.Serial {
			return nil, fmt.Errorf("it is damaged: a %s has the impossible ID %d", item.Type, item.ID)
		}
		byIndex[index] = item
	}
	return byIndex, nil
}

func restore(w *world.World, bundle *Bundle, byIndex map[uint64]*Item) {
	var attached []*Item
	for _, item := range bundle.Items {
		k, stored := w.Kinds[item.Kind], item.Value
		if item.Attached && keepsParent(w, item, byIndex) {
			attached = append(attached, item)
		} else if item.Attached {
			stored = item.Detached
		}
		value := k.NewValue()
		reflect.NewAt(stored.Type(), value).Elem().Set(stored)
		e := w.Restore(k, value, item.ID)
		facts := bundle.Lone.factsNow(item, k, w.Config().Cadence.SendRate)
		facts.Apply(w, e)
		e.Asleep = item.Asleep
	}
	slices.SortStableFunc(attached, func(a, b *Item) int { return cmp.Compare(a.Sibling, b.Sibling) })
	children := make([]*world.Entity, len(attached))
	for i, item := range attached {
		children[i] = w.Find(item.ID)
	}
	w.EndRestore(bundle.Lone.Serial, children)
}

// keepsParent is false if the types have changed so that the entity cannot ride on its parent.
func keepsParent(w *world.World, item *Item, byIndex map[uint64]*Item) bool {
	layout := w.Kinds[item.Kind].Public()
	if !layout.Attachable {
		return false
	}
	id := *layout.Projection.Parent(item.Value.Addr().UnsafePointer())
	parent := byIndex[id%world.MaxEntities]
	return parent != nil && parent.ID == id && w.Kinds[parent.Kind].Placed
}

// factsNow has what the game never set for an entity follow its type, so that making a type private hides the saved ones.
func (l *Lone) factsNow(item *Item, k *world.Kind, sendRate int) Facts {
	f, was, now := item.Facts, l.Defaults[item.Type], defaultsOf(k)
	if f.Private == was.Private {
		f.Private = now.Private
	}
	if f.AlwaysVisible == was.AlwaysVisible {
		f.AlwaysVisible = now.AlwaysVisible
	}
	if f.Priority == was.Priority {
		f.Priority = now.Priority
	}
	if f.Interval == was.Interval {
		f.Interval = now.Interval
	} else if f.Interval > 1 {
		f.Interval = int32(min(max(math.Round(float64(f.Interval)*float64(sendRate)/float64(l.SendRate)), 1), math.MaxInt32))
	}
	return f
}
