package record_test

import (
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/record"
)

func TestAChangedGameOpensAnOldRecording(t *testing.T) {
	type Item struct {
		Holder afterimage.Entity
		Name   string `net:"len=1"`
	}
	type Ledger struct {
		Title  string    `net:"len=3"`
		Added  int8      `net:"min=3"`
		Turn   geom.Quat `net:"bits=9"`
		Big    uint8
		Huge   int16
		Wide   float64
		Mode   uint8 `net:"enum=fog|hail|storm"`
		Colour string
		Sound  string `net:"enum=boom|hiss"`
		Double int32
		Ranged float32 `net:"min=2,max=4,bits=5"`
		Raw    []uint8 `net:"max=100,len=2"`
		Grid   []uint8 `net:"len=16"`
		Items  [4]Item
		Stock  map[string]Item `net:"len=1"`
		When   string
	}
	type Ship struct {
		Hull float32
		Pos  geom.Vec2 `net:"position,step=2"`
	}
	type Mine struct{ Armed bool }
	today := afterimage.NewSchema("voyage 2", 3*rate)
	ledgers, mines := afterimage.Entities[Ledger](today), afterimage.Entities[Mine](today)
	ships := afterimage.Entities[Ship](today)

	r, err := record.Open("testdata/version1.rec")
	check(t, err)
	defer r.Close()
	p, err := r.Play(today, record.Viewer{})
	check(t, err)
	check(t, p.Update(timeOf(14)))

	e, ship := only(t, ships.View(p.Client()))
	equal(t, "the ship", ship, Ship{86, geom.Vec2{X: 14, Y: 2}})
	equal(t, "mines", mines.View(p.Client()).Len(), 0)
	_, ledger := only(t, ledgers.View(p.Client()))
	equal(t, "the ledger", ledger, Ledger{
		Title: "aba", Added: 3, Turn: geom.Quat{W: 1}, Big: 0, Huge: 32767, Wide: 1<<32 - 15, Mode: 0, Colour: "blue",
		Sound: "boom", Double: -44, Ranged: 1.5, Raw: []uint8{0, 255}, Grid: []uint8{14: 7, 15: 0},
		Items: [4]Item{{Holder: e}, 2: {Holder: e}}, Stock: map[string]Item{"a": {}},
	})
	check(t, p.Update(2*tickTime))
	_, ledger = only(t, ledgers.View(p.Client()))
	equal(t, "storm, by its name", ledger.Mode, 2)

	unmatched := strings.Join(p.Unmatched(), " ") + " "
	for _, path := range []string{"Ship.Rot", "Turret", "Ledger.Open", "Ledger.When", "Ledger.Items.Count", "Shout"} {
		if !strings.Contains(unmatched, path+" ") {
			t.Errorf("%s is not among the unmatched: %s", path, unmatched)
		}
	}
	if strings.Contains(unmatched, "Hull") || strings.Contains(unmatched, "Colour") {
		t.Errorf("converted fields are among the unmatched: %s", unmatched)
	}
	check(t, p.Update(time.Hour))
}

func TestAnotherGameIsRefused(t *testing.T) {
	r, _ := play(t, recorded(t, 3), record.Viewer{})
	if _, err := r.Play(dust, record.Viewer{}); err == nil || !strings.Contains(err.Error(), "voyage") {
		t.Errorf("got %v", err)
	}
}
