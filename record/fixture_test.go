package record_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
	"github.com/afterimage/afterimage/record"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The golden file holds this game, so nothing that it records may change.

type Ship struct {
	Pos    geom.Vec3 `net:"position,step=0.25"`
	Rot    geom.Quat `net:"bits=12,orientation"`
	Hull   uint8     `net:"max=100"`
	Ammo   uint16    `net:"owner"`
	Plan   int8      `net:"team"`
	Secret int32     `net:"server"`
}

type Turret struct {
	On  afterimage.Entity `net:"parent"`
	Pos geom.Vec3         `net:"position,step=0.25"`
}

type Item struct {
	Name   string `net:"len=8"`
	Count  int16  `net:"min=-5,max=900"`
	Holder afterimage.Entity
}

type Ledger struct {
	Open    bool
	Big     int64
	Huge    uint64
	Wide    uint32
	Mode    uint8  `net:"enum=calm|storm|fog"`
	Colour  string `net:"enum=red|green|blue"`
	Sound   string `net:"table=sounds"`
	When    time.Time
	Never   time.Time
	Exact   float32
	Double  float64
	Ranged  float32 `net:"min=1,max=9,step=0.5,snap"`
	Heading float64 `net:"angle,bits=8"`
	Spin    geom.Quat
	Flat    geom.Vec2
	Title   string
	Raw     []byte
	Born    int32 `net:"spawn"`
	Score   int32 `net:"reliable"`
	Leader  afterimage.Entity
	Grid    [40]uint8 `net:"max=7"`
	Pair    [2]Item
	Nothing struct{}
	Items   []Item            `net:"len=4"`
	Stock   map[string]Item   `net:"len=4"`
	Seen    map[int8]struct{} `net:"len=4"`
	Rows    [][]int8          `net:"len=3|3"`
}

type Shout struct {
	By   afterimage.Entity
	Tick int32
}

const (
	rate     = 10
	tickTime = time.Second / rate

	teleportTick = 8
	attachTick   = 12
	whisperTick  = 15
	handOverTick = 20
	destroyTick  = 25
)

var (
	game    = afterimage.NewSchema("voyage", rate).Strings("sounds", "ping", "boom")
	ships   = afterimage.Entities[Ship](game, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	turrets = afterimage.Entities[Turret](game, afterimage.EntityConfig{Private: true})
	ledgers = afterimage.Entities[Ledger](game)
	shouts  = afterimage.Messages[Shout](game)
)

// shipAt flies along X at a unit a tick, and is turned a quarter about Y.
func shipAt(tick int64) Ship {
	s := Ship{
		Pos: geom.Vec3{X: float32(tick), Y: 2}, Rot: geom.Quat{Y: math.Sqrt2 / 2, W: math.Sqrt2 / 2},
		Hull: uint8(100 - tick%100), Ammo: uint16(1000 + tick), Plan: 7, Secret: int32(-tick),
	}
	if tick >= teleportTick {
		s.Pos.Z = 500
	}
	return s
}

func ledgerAt(tick int64, ship afterimage.Entity) Ledger {
	item := Item{fmt.Sprint("é", tick), int16(tick - 5), ship}
	l := Ledger{
		Open: tick%2 == 1, Big: math.MinInt64 + tick, Huge: math.MaxUint64 - uint64(tick),
		Wide: math.MaxUint32 - uint32(tick),
		Mode: uint8(tick % 3), Colour: "blue", Sound: "boom", When: time.Unix(1e9+tick, 5).UTC(),
		Exact: 0.1 * float32(tick), Double: -math.Pi * float64(tick), Ranged: 1.5, Heading: -math.Pi / 2,
		Spin: geom.Quat{X: 0.5, Y: -0.5, Z: 0.5, W: 0.5}, Flat: geom.Vec2{X: 1e-9, Y: 3e9},
		Title: strings.Repeat("ab", int(tick%4)), Raw: []byte{0, 255, byte(tick)}, Born: 42, Score: int32(tick / 3),
		Leader: ship, Pair: [2]Item{1: item}, Items: []Item{item, {}, item}[:1+tick%3],
		Stock: map[string]Item{"b": item, "a": {Count: 1}}, Seen: map[int8]struct{}{-3: {}, int8(tick % 100): {}},
		Rows: [][]int8{{1}, {-2, int8(tick % 100)}},
	}
	l.Grid[tick%40] = 7
	return l
}

// A voyage is the game under way, with the players ann and bob.
type voyage struct {
	*nettest.Network
	server               *afterimage.Server
	ann, bob             *afterimage.Peer
	ship, turret, ledger afterimage.Entity
	log                  bytes.Buffer
}

func newVoyage(t testing.TB, sendRate int) *voyage {
	v := &voyage{}
	var err error
	config := afterimage.ServerConfig{SendRate: sendRate, ViewRadius: 5, Logger: slog.New(slog.NewTextHandler(&v.log, nil))}
	v.server, err = afterimage.NewServer(game, config)
	check(t, err)
	v.Network = nettest.New(game, v.server, nettest.Config{FrameRate: rate})
	v.Step = func(step *afterimage.Step) { check(t, v.step(step.Tick)) }
	for _, name := range []string{"ann", "bob"} {
		_, err := v.Join(name, afterimage.ClientConfig{})
		check(t, err)
	}
	return v
}

func (v *voyage) step(tick int64) error {
	s := v.server
	if tick == 1 {
		v.launch()
	}
	ship, _ := ships.Table(s).Get(v.ship)
	ledger, _ := ledgers.Table(s).Get(v.ledger)
	*ship, *ledger = shipAt(tick), ledgerAt(tick, v.ship)
	switch tick {
	case teleportTick:
		s.Teleport(v.ship)
	case attachTick:
		turret, _ := turrets.Table(s).Get(v.turret)
		*turret = Turret{On: v.ship, Pos: geom.Vec3{X: 1}}
		s.Sleep(v.turret)
	case whisperTick:
		return shouts.Send(v.bob.Only(), Shout{Tick: -1})
	case handOverTick:
		s.SetOwner(v.ship, v.bob)
	case destroyTick:
		s.Destroy(v.turret)
	}
	if tick%rate == 1 {
		return shouts.Send(s.Everyone(), Shout{v.ship, int32(tick)})
	}
	return nil
}

func (v *voyage) launch() {
	for p := range v.server.Joined() {
		if v.ann == nil {
			v.ann = p
		}
		v.bob = p
	}
	v.ship = ships.Table(v.server).SpawnFor(v.ann, Ship{})
	v.turret = turrets.Table(v.server).Spawn(Turret{Pos: geom.Vec3{X: -30}})
	v.ledger = ledgers.Table(v.server).Spawn(Ledger{})
	v.server.SetTeam(v.ship, "red")
	v.server.Sleep(v.turret)
}

func (v *voyage) record(t testing.TB, to io.Writer, maxQueued int) *record.Recorder {
	name := func(p *afterimage.Peer) string { return p.Data().(string) }
	r, err := record.Start(to, v.server, record.Config{Name: name, MaxQueuedBytes: maxQueued})
	check(t, err)
	return r
}

func (v *voyage) run(t testing.TB, ticks int) {
	for range ticks {
		check(t, v.Tick())
	}
}

func recorded(t testing.TB, ticks int) []byte {
	var file bytes.Buffer
	v := newVoyage(t, rate)
	r := v.record(t, &file, 0)
	v.run(t, ticks)
	check(t, r.Close())
	return file.Bytes()
}

func read(file []byte) (*record.Recording, error) {
	return record.Read(bytes.NewReader(file), int64(len(file)))
}

func play(t testing.TB, file []byte, viewer record.Viewer) (*record.Recording, *record.Playback) {
	t.Helper()
	r, err := read(file)
	check(t, err)
	p, err := r.Play(game, viewer)
	check(t, err)
	return r, p
}

func timeOf(tick int64) time.Duration { return time.Duration(tick-1) * tickTime }

func only[T any](t testing.TB, view *afterimage.View[T]) (afterimage.Entity, T) {
	t.Helper()
	equal(t, "entities in view", view.Len(), 1)
	for e, value := range view.All() {
		return e, *value
	}
	panic("unreachable")
}

// expectTick holds the picture to what the game had in a tick. Hidden fields have a test of their own.
func expectTick(t testing.TB, p *record.Playback, tick int64) {
	t.Helper()
	e, ship := only(t, ships.View(p.Client()))
	want := shipAt(tick)
	if ship.Pos != want.Pos || ship.Hull != want.Hull || math.Abs(float64(ship.Rot.Y-want.Rot.Y)) > 1e-3 {
		t.Fatalf("in tick %d the ship is %+v, want %+v", tick, ship, want)
	}
	_, ledger := only(t, ledgers.View(p.Client()))
	equal(t, fmt.Sprint("the ledger in tick ", tick), ledger, ledgerAt(tick, e))

	view := turrets.View(p.Client())
	if tick >= destroyTick {
		equal(t, "turrets", view.Len(), 0)
	} else if _, turret := only(t, view); tick >= attachTick+1 {
		equal(t, "the turret", turret, Turret{e, geom.Vec3{X: 1}})
	} else if tick < attachTick {
		equal(t, "the turret", turret, Turret{Pos: geom.Vec3{X: -30}})
	}
}

func expectAll(t testing.TB, p *record.Playback, first, last int64) {
	t.Helper()
	for tick, step := first, time.Duration(0); tick <= last; tick, step = tick+1, tickTime {
		check(t, p.Update(step))
		expectTick(t, p, tick)
		equal(t, "being done", p.Done(), tick == last)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}
