package test

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/registry"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/unwrap"
	"github.com/afterimage/afterimage/nettest"
)

// raceDescription is written as an engine with no Go types would write it. The structs below declare the same game.
const raceDescription = `{
	"name": "race", "tickRate": 20, "channels": [""],
	"entities": [{"name": "Kart", "prediction": "owner", "fields": [
		{"name": "Pos", "kind": "float", "dims": 3, "precision": 32, "role": "position"},
		{"name": "Boosts", "kind": "int", "unsigned": true, "max": "255"},
		{"name": "Fuel", "kind": "int", "min": "-5", "max": "100", "audience": "owner"},
		{"name": "Ghost", "kind": "bool", "max": "1"},
		{"name": "Laps", "kind": "slice", "len": 4, "elem": {"kind": "string", "len": 255}}
	]}],
	"inputs": [{"name": "Wheel", "fields": [
		{"name": "Throttle", "kind": "int", "min": "-128", "max": "127"},
		{"name": "Boost", "kind": "bool", "max": "1", "press": true}
	]}],
	"messages": [
		{"delivery": "reliable", "sender": "anyone", "body": {"name": "Taunt", "fields": [
			{"name": "Text", "kind": "string", "len": 255}, {"name": "From", "kind": "ref"}
		]}},
		{"delivery": "reliable", "sender": "anyone",
			"body": {"name": "Refuel", "fields": [{"name": "Litres", "kind": "int", "unsigned": true, "max": "255"}]},
			"reply": {"name": "Receipt", "fields": [{"name": "Price", "kind": "int", "unsigned": true, "max": "65535"}]}}
	]
}`

type (
	Kart struct {
		Pos    geom.Vec3 `net:"position"`
		Boosts uint8
		Fuel   int32 `net:"min=-5,max=100,owner"`
		Ghost  bool
		Laps   []string `net:"len=4"`
	}
	Wheel struct {
		Throttle int8
		Boost    bool `net:"press"`
	}
	Taunt struct {
		Text string
		From afterimage.Entity
	}
	Refuel  struct{ Litres uint8 }
	Receipt struct{ Price uint16 }
)

type typedRace struct {
	schema  *afterimage.Schema
	karts   afterimage.EntityType[Kart]
	wheels  afterimage.InputType[Wheel]
	taunts  afterimage.MessageType[Taunt]
	refuels afterimage.RequestType[Refuel, Receipt]
}

func newTypedRace() typedRace {
	s := afterimage.NewSchema("race", 20)
	return typedRace{
		s, afterimage.Entities[Kart](s, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner}),
		afterimage.Inputs[Wheel](s), afterimage.Messages[Taunt](s, afterimage.MessageConfig{Sender: afterimage.FromAnyone}),
		afterimage.Requests[Refuel, Receipt](s),
	}
}

func driveTyped(s *afterimage.Step, _ afterimage.Entity, kart *Kart, wheel Wheel) {
	kart.Pos.X += float32(float32(wheel.Throttle) * s.Dt)
	if wheel.Boost {
		kart.Boosts++
	}
}

// A describedRace knows its types only from the description. It reaches their fields by name.
type describedRace struct {
	*registry.Registry
	karts           *registry.Entity
	wheels          *registry.Declared
	taunts, refuels *registry.Message
}

func newDescribedRace(t *testing.T) describedRace {
	var described schema.Schema
	check(t, json.Unmarshal([]byte(raceDescription), &described))
	r, err := registry.FromDescription(&described, registry.ServerSettings{})
	check(t, err)
	types := r.Types()
	return describedRace{r, types.Entities[0], types.Inputs[0], types.Messages[0], types.Messages[1]}
}

func member(of reflect.Type, value unsafe.Pointer, name string) reflect.Value {
	return reflect.NewAt(of, value).Elem().FieldByName(name)
}

func (r describedRace) kart(value unsafe.Pointer, name string) reflect.Value {
	return member(r.karts.Go, value, name)
}

func (r describedRace) drive(dt float32, kart, wheel unsafe.Pointer) {
	x, boosts := r.kart(kart, "Pos").Index(0), r.kart(kart, "Boosts")
	x.SetFloat(float64(float32(x.Float()) + float32(float32(member(r.wheels.Go, wheel, "Throttle").Int())*dt)))
	if member(r.wheels.Go, wheel, "Boost").Bool() {
		boosts.SetUint(boosts.Uint() + 1)
	}
}

func TestADescribedServerPlaysWithATypedClient(t *testing.T) {
	race, typed := newDescribedRace(t), newTypedRace()
	core, err := server.New(race.Registry, server.Config{})
	check(t, err)
	karts := core.Table(race.karts)
	const spectres = 1
	ghosts := server.NewRule(karts, func(kart unsafe.Pointer) bool { return race.kart(kart, "Ghost").Bool() },
		func(group int64, ghost bool) bool { return !ghost || group == spectres })
	core.Handle(race.refuels, func(_ *server.Peer, request unsafe.Pointer, reply func(unsafe.Pointer, error)) {
		receipt := race.refuels.Reply.New(1)
		member(race.refuels.Reply.Go, receipt, "Price").SetUint(100 * member(race.refuels.Go, request, "Litres").Uint())
		reply(receipt, nil)
	})
	ghost := karts.NewValue()
	race.kart(ghost, "Ghost").SetBool(true)
	race.kart(ghost, "Fuel").SetInt(9)
	race.kart(ghost, "Laps").Set(reflect.ValueOf([]string{"1:02", "0:59"}))
	karts.Spawn(ghost)

	var own uint64
	network := nettest.New(typed.schema, (*afterimage.Server)(core), nettest.Config{Profile: nettest.Clean})
	network.Step = func(*afterimage.Step) {
		for _, p := range core.Joined() {
			own = karts.SpawnFor(p, karts.NewValue())
			race.kart(karts.Get(own), "Fuel").SetInt(-5)
		}
		if in := core.Input(race.wheels, core.Owner(own)); in.Value != nil {
			race.drive(core.Step().Dt, karts.Get(own), in.Value)
		}
		for _, m := range core.Received(race.taunts) {
			equal(t, "the taunt's entity on the server", member(race.taunts.Go, m.Value, "From").Uint(), own)
			check(t, core.Everyone().Send(race.taunts, m.Value))
		}
	}
	p, err := network.Join(nil, afterimage.ClientConfig{})
	check(t, err)
	view, wheel := typed.karts.View(p.Client), typed.wheels.Outbox(p.Client)
	afterimage.Predict(view, wheel, driveTyped)
	var heard []Taunt
	p.OnFrame = func() { heard = slices.AppendSeq(heard, typed.taunts.Heard(p.Client)) }
	wheel.Set(Wheel{})
	check(t, network.Run(3*second))
	equal(t, "karts in view under the rule", view.Len(), 1)
	mine := maps.Collect(view.Owned())
	id := slices.Collect(maps.Keys(mine))[0]

	wheel.Set(Wheel{Throttle: 10, Boost: true})
	check(t, network.Run(second))
	if ahead, behind := mine[id].Pos.X, race.kart(karts.Peek(own), "Pos").Index(0).Float(); float64(ahead) <= behind {
		t.Errorf("the client is at %v, not ahead of the server at %v", ahead, behind)
	}
	wheel.Set(Wheel{})
	ghosts.Assign(unwrap.Peer(p.Peer()), spectres)
	var receipt Receipt
	check(t, typed.taunts.Tell(p.Client, Taunt{"too slow", id}))
	check(t, typed.refuels.Ask(p.Client, Refuel{7}, 0, func(r Receipt, err error) { check(t, err); receipt = r }))
	check(t, network.Run(second))
	check(t, network.Settle())

	between(t, "the distance driven", mine[id].Pos.X, 9, 11)
	equal(t, "boosts and fuel", []int{int(mine[id].Boosts), int(mine[id].Fuel)}, []int{1, -5})
	equal(t, "corrections", p.Client.Stats().Corrections, 0)
	equal(t, "taunts", heard, []Taunt{{"too slow", id}})
	equal(t, "the receipt", receipt, Receipt{700})
	others := maps.Collect(view.All())
	delete(others, id)
	equal(t, "the ghost, without its owner's field", slices.Collect(maps.Values(others)),
		[]*Kart{{Ghost: true, Laps: []string{"1:02", "0:59"}}})
}

func TestADescribedClientPlaysWithATypedServer(t *testing.T) {
	race, typed := newDescribedRace(t), newTypedRace()
	host, err := afterimage.NewServer(typed.schema, afterimage.ServerConfig{})
	check(t, err)
	karts := typed.karts.Table(host)
	ghosts := afterimage.NewRule(karts, func(k *Kart) bool { return k.Ghost }, func(sees, ghost bool) bool { return sees || !ghost })
	typed.refuels.Handle(host, func(_ *afterimage.Peer, r Refuel, reply func(Receipt, error)) {
		if r.Litres == 0 {
			reply(Receipt{}, errors.New("ask for more"))
		}
		reply(Receipt{100 * uint16(r.Litres)}, nil)
	})
	karts.Spawn(Kart{Ghost: true, Fuel: 9, Laps: []string{"1:02", "0:59"}})

	var own afterimage.Entity
	network := nettest.New((*afterimage.Schema)(race.Registry), host, nettest.Config{Profile: nettest.Clean})
	network.Step = func(s *afterimage.Step) {
		for p := range host.Joined() {
			own = karts.SpawnFor(p, Kart{Fuel: -5})
		}
		for e, kart := range karts.All() {
			driveTyped(s, e, kart, typed.wheels.In(s).For(e).Value)
		}
		for _, taunt := range typed.taunts.Received(host) {
			equal(t, "the taunt's entity on the server", taunt.From, own)
			check(t, typed.taunts.Send(host.Everyone(), taunt))
		}
	}
	p, err := network.Join(nil, afterimage.ClientConfig{})
	check(t, err)
	core := unwrap.Client(p.Client)
	view, wheel := core.View(race.karts), core.Outbox(race.wheels)
	predicted := view.StartPredicting()
	core.Predict(func(s clock.Step) {
		for _, m := range predicted.Members {
			race.drive(s.Dt, m.Sim, wheel.For(m.ID))
		}
	}, nil)
	steer := func(throttle int64, boost bool) {
		wheel.Set(func(value unsafe.Pointer) {
			member(race.wheels.Go, value, "Throttle").SetInt(throttle)
			member(race.wheels.Go, value, "Boost").SetBool(boost)
		})
	}
	var heard []any
	p.OnFrame = func() {
		for _, m := range core.Received(race.taunts) {
			heard = append(heard, member(race.taunts.Go, m.Value, "Text").String(), member(race.taunts.Go, m.Value, "From").Uint())
		}
	}
	steer(0, false)
	check(t, network.Run(3*second))
	equal(t, "karts in view under the rule", len(view.Drawn().All), 1)
	mine := view.Drawn().All[0]

	steer(10, true)
	check(t, network.Run(second))
	if truth, _ := karts.Peek(own); race.kart(mine.Value, "Pos").Index(0).Float() <= float64(truth.Pos.X) {
		t.Errorf("the client is not ahead of the server at %v", truth.Pos.X)
	}
	steer(0, false)
	ghosts.Assign(p.Peer(), true)
	taunt := race.taunts.New(1)
	member(race.taunts.Go, taunt, "Text").SetString("too slow")
	member(race.taunts.Go, taunt, "From").SetUint(mine.ID)
	check(t, core.Tell(race.taunts, taunt))
	var answers []any
	for _, litres := range []uint64{7, 0} {
		request := race.refuels.New(1)
		member(race.refuels.Go, request, "Litres").SetUint(litres)
		check(t, core.Ask(race.refuels, request, 0, func(receipt unsafe.Pointer, err error) {
			if err != nil {
				answers = append(answers, err.Error())
			} else {
				answers = append(answers, member(race.refuels.Reply.Go, receipt, "Price").Uint())
			}
		}))
	}
	check(t, network.Run(second))
	check(t, network.Settle())

	truth, _ := karts.Peek(own)
	between(t, "the distance driven", truth.Pos.X, 9, 11)
	equal(t, "the place on the client", race.kart(mine.Value, "Pos").Interface(), any([3]float32{truth.Pos.X}))
	equal(t, "boosts and fuel", []any{truth.Boosts, race.kart(mine.Value, "Fuel").Int()}, []any{uint8(1), int64(-5)})
	equal(t, "corrections", core.Stats().Corrections, 0)
	equal(t, "taunts", heard, []any{"too slow", mine.ID})
	equal(t, "answers", answers, []any{uint64(700), "ask for more"})
	ghost := view.Drawn().All[1].Value
	equal(t, "the ghost, without its owner's field", []any{race.kart(ghost, "Laps").Interface(), race.kart(ghost, "Fuel").Int()},
		[]any{[]string{"1:02", "0:59"}, int64(0)})
}
