package soak

import (
	"bytes"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/unwrap"
	"github.com/afterimage/afterimage/nettest"
)

// A save is taken in mid-game, and written only once the game has moved on.
type save struct {
	io.WriterTo
	tick  int64
	alive []entity
}

func (g *game) takeSave() {
	g.save = &save{WriterTo: g.server.Save(), tick: g.tick}
	for _, ent := range g.alive {
		g.save.alive = append(g.save.alive, *ent)
	}
}

// checkSave loads the save into a second server, compares that with the model, and has a client join it.
func (g *game) checkSave() {
	var file bytes.Buffer
	_, err := g.save.WriteTo(&file)
	g.must(Truth, err)
	server, err := afterimage.NewServer(g.schema, afterimage.ServerConfig{Logger: g.config.Logger})
	g.must(Containment, err)
	g.must(Truth, server.Load(&file))

	orphans, kept := slices.Collect(server.Orphans()), map[afterimage.Entity]bool{}
	for _, ent := range g.save.alive {
		got, ok := ent.kind.Table(server).Peek(ent.id)
		if want := ent.history[g.save.tick-ent.born]; !ok || !reflect.DeepEqual(got, want) {
			g.fail(Truth, "entity %d was saved as %+v, and loaded as %+v", ent.id, want, got)
		}
		e := unwrap.Server(server).Source().World.Find(uint64(ent.id))
		if a := e.Access; strings.Join(a.Zones, " ") != ent.zone || a.Team != ent.team || a.Private != ent.private ||
			e.Global() != ent.always || e.Extent != ent.extent || slices.Contains(orphans, ent.id) != (ent.owner != nil) {
			g.fail(Secrecy, "who may see entity %d has changed in the save, to %+v", ent.id, a)
		}
		kept[ent.id] = true
	}
	for range g.entities {
		g.types[0].Table(server).Spawn(state{Colour: "red"})
	}
	for _, ent := range g.entities {
		if server.Exists(ent.id) && !kept[ent.id] {
			g.fail(Truth, "the reference to entity %d names another after a load", ent.id)
		}
	}

	network := nettest.New(g.schema, server, nettest.Config{Seed: g.seed})
	_, err = network.Join(nil, afterimage.ClientConfig{})
	g.must(Containment, err)
	g.must(Convergence, network.Settle())
}
