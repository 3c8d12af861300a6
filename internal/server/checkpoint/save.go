package checkpoint

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/pose"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/server/world"
)

// ReservedIDs is how many serial numbers a save sets aside for the spawns that follow it. A crash loses those entities,
// but a reference to one may live on in a database.
const ReservedIDs = 1 << 20

// Lone is what a save holds of its server.
type Lone struct {
	// Serial is the last serial number that the next run must not use.
	Serial             uint64
	TickRate, SendRate int
	// Defaults has, by type, the Facts that an entity started with. A fact that still has that value follows its type.
	Defaults map[string]Facts
}

// A Save is a copy of a lone server's world. It shares nothing with the server that can change.
type Save struct {
	manifest Manifest
	*worldCopy
	next *atomic.Pointer[any]

	once    sync.Once
	encoded []byte
	err     error
}

// Take copies a world. It does as little as it can, since the tick waits.
func Take(s *server.Server) *Save {
	w := s.Source().World
	if w.IsRegion() {
		return &Save{err: errors.New("the server is a region, which has checkpoints")}
	}
	cadence := w.Config().Cadence
	lone := Lone{Serial: w.Serial(), TickRate: cadence.TickRate, SendRate: cadence.SendRate, Defaults: map[string]Facts{}}
	if !s.Closed() {
		lone.Serial += ReservedIDs
	}
	save := &Save{manifest: Manifest{Tick: s.Step().Tick, Entities: w.Len(), Transfers: s.Transfers(), Lone: lone}, next: s.NextSave()}
	save.worldCopy = takeReady(s)
	for i, k := range w.Kinds {
		save.tables[i].copyEntities(k, save.copier)
		lone.Defaults[k.Type.Name] = defaultsOf(k)
	}
	return save
}

func defaultsOf(k *world.Kind) Facts {
	return Facts{Private: k.Private, AlwaysVisible: k.AlwaysVisible || !k.Placed, Priority: k.Priority, Interval: k.Interval}
}

// WriteTo encodes the save and writes it. Any goroutine may call it, and again after a failure.
func (s *Save) WriteTo(w io.Writer) (int64, error) {
	s.once.Do(func() {
		if s.err == nil {
			s.encoded, s.err = s.encode()
			s.next.Store(new(any(s.prepareNext())))
		}
		s.worldCopy = nil
	})
	if s.err != nil {
		return 0, fmt.Errorf("afterimage: cannot save the world: %w", s.err)
	}
	n, err := w.Write(s.encoded)
	return int64(n), err
}

// A tableRow is an entity of a Save.
type tableRow struct {
	*savedTable
	*savedEntity
}

func (s *Save) encode() ([]byte, error) {
	if err := s.copier.Finish(); err != nil {
		return nil, err
	}
	rows, byID := make([]tableRow, 0, s.manifest.Entities), make(map[uint64]tableRow, s.manifest.Entities)
	for i := range s.tables {
		for j := range s.tables[i].entities {
			row := tableRow{&s.tables[i], &s.tables[i].entities[j]}
			rows, byID[row.id] = append(rows, row), row
		}
	}
	compress, err := Write(new(persist.Writer), &s.manifest, func(i int, item *Item) {
		row := rows[i]
		item.Entity = Entity{ID: row.id, Type: row.name, Facts: row.facts(), Asleep: row.asleep, Sibling: row.sibling}
		item.Value = reflect.NewAt(row.of, row.value).Elem()
		if _, item.Attached = byID[row.parent()]; item.Attached {
			detached := reflect.New(row.of)
			item.Detached = detached.Elem()
			item.Detached.Set(item.Value)
			row.layout.Projection.SetTransform(detached.UnsafePointer(), row.place(byID))
			*row.layout.Projection.Parent(detached.UnsafePointer()) = 0
		}
	})
	if err != nil {
		return nil, err
	}
	return wrap(compress()), nil
}

func (r tableRow) parent() uint64 {
	if !r.layout.Attachable {
		return 0
	}
	return *r.layout.Projection.Parent(r.value)
}

// place is World.Place among the copies.
func (r tableRow) place(byID map[uint64]tableRow) pose.Transform {
	place := pose.Origin
	for depth, found := 0, true; found && depth <= schema.MaxAncestors; depth++ {
		place = r.layout.Projection.Transform(r.value).Mul(place)
		r, found = byID[r.parent()]
	}
	return place
}
