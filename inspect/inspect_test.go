package inspect_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/inspect"
	"github.com/afterimage/afterimage/internal/unwrap"
	"github.com/afterimage/afterimage/nettest"
)

type Unit struct {
	Pos    geom.Vec3         `net:"position,step=0.01"`
	On     afterimage.Entity `net:"parent"`
	Charge uint16
	Ghost  bool
	Note   string
}

var (
	game  = afterimage.NewSchema("inspected", 20)
	Units = afterimage.Entities[Unit](game, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
)

type reading struct {
	Times []struct{ Total, Step float64 }
	Types []struct {
		Count int
		Dots  []struct {
			X, Y float32
			Seen bool
		}
	}
	Clients []struct {
		Name            string
		RoundTripMillis float64
		Budget          int
		Corrections     int
		Misprediction   afterimage.Misprediction
	}
	Bill struct {
		Bytes int64
		Types []struct {
			Fields []struct{ Bytes float64 }
		}
	}
	Answer struct {
		Seen    bool
		Because string
	}
}

// A fixture is a server with one player, who looks from the origin.
type fixture struct {
	*testing.T
	server    *afterimage.Server
	units     *afterimage.Table[Unit]
	net       *nettest.Network
	player    *nettest.Player
	inspector *inspect.Inspector
}

func withFixture(t *testing.T, profile nettest.Profile, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		server, err := afterimage.NewServer(game, afterimage.ServerConfig{ViewRadius: 50, Workers: 1})
		if err != nil {
			t.Fatal(err)
		}
		f := &fixture{T: t, server: server, units: Units.Table(server)}
		f.net = nettest.New(game, server, nettest.Config{Profile: profile})
		f.inspector = inspect.New(server, inspect.Config{Name: func(*afterimage.Peer) string { return "<b>ann</b>" }})
		if f.player, err = f.net.Join(nil, afterimage.ClientConfig{}); err != nil {
			t.Fatal(err)
		}
		f.run(time.Second)
		f.player.Peer().LookFrom(geom.Vec3{})
		test(f)
	})
}

func (f *fixture) run(d time.Duration) {
	f.Helper()
	if err := f.net.Run(d); err != nil {
		f.Fatal(err)
	}
}

func local(target string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "http://localhost:6060/any/path"+target, nil)
	r.RemoteAddr = "127.0.0.1:50000"
	return r
}

func (f *fixture) read(e afterimage.Entity) (r reading) {
	f.Helper()
	w := httptest.NewRecorder()
	go f.inspector.ServeHTTP(w, local(fmt.Sprintf("?part=reading&client=1&entity=%d", e)))
	synctest.Wait()
	f.run(time.Second / 20)
	synctest.Wait()
	if err := json.Unmarshal(w.Body.Bytes(), &r); err != nil {
		f.Fatalf("%v in %q", err, w.Body)
	}
	return r
}

func TestAnswersAgreeWithWhatTheClientHas(t *testing.T) {
	far := geom.Vec3{X: 80}
	move := func(f *fixture, e afterimage.Entity, to geom.Vec3) {
		unit, _ := f.units.Get(e)
		unit.Pos = to
		f.run(time.Second / 2)
	}
	attach := func(f *fixture, child, parent afterimage.Entity) {
		if err := f.server.Attach(child, parent); err != nil {
			f.Fatal(err)
		}
	}
	type (
		entity = afterimage.Entity
		peer   = *afterimage.Peer
	)
	for because, arrange := range map[string]func(*fixture, peer, entity){
		"10.0 away, within the reach of 50.0": func(*fixture, peer, entity) {},
		"80.0 away, beyond the reach of 50.0": func(f *fixture, _ peer, e entity) { move(f, e, far) },
		"has no limit":                        func(_ *fixture, p peer, _ entity) { p.SetViewRadius(0) },
		"Peer.Hide":                           func(_ *fixture, p peer, e entity) { p.Hide(e) },
		"Peer.Show":                           func(f *fixture, p peer, e entity) { move(f, e, far); p.Show(e) },
		"client owns it":                      func(f *fixture, p peer, e entity) { f.server.SetOwner(e, p) },
		"private":                             func(f *fixture, _ peer, e entity) { f.server.SetPrivate(e, true) },
		"always visible":                      func(f *fixture, _ peer, e entity) { f.server.SetAlwaysVisible(e, true) },
		`it is in ["cave"]`:                   func(f *fixture, _ peer, e entity) { f.server.SetZones(e, "cave") },
		"no viewpoint":                        func(_ *fixture, p peer, _ entity) { p.LookFrom() },
		"no such entity":                      func(f *fixture, _ peer, e entity) { f.server.Destroy(e) },
		"A Rule": func(f *fixture, _ peer, _ entity) {
			afterimage.NewRule(f.units, func(u *Unit) bool { return u.Ghost }, func(_ int, ghost bool) bool { return ghost })
		},
		"hysteresis": func(f *fixture, _ peer, e entity) {
			move(f, e, geom.Vec3{X: 51})
			move(f, e, geom.Vec3{X: 49.5})
		},
		"is not seen. It is 80.0 away": func(f *fixture, _ peer, e entity) { attach(f, e, f.units.Spawn(Unit{Pos: far})) },
		"attached to":                  func(f *fixture, _ peer, e entity) { attach(f, e, f.units.Spawn(Unit{})) },
		"carries": func(f *fixture, p peer, e entity) {
			move(f, e, far)
			attach(f, f.units.SpawnFor(p, Unit{}), e)
		},
		"not acknowledged it yet": func(f *fixture, p peer, e entity) {
			p.Hide(e)
			f.run(time.Second)
			f.player.Down.SetOutage(true)
			p.ResetVisibility(e)
		},
	} {
		t.Run(because, func(t *testing.T) {
			withFixture(t, nettest.Perfect, func(f *fixture) {
				e := f.units.Spawn(Unit{Pos: geom.Vec3{X: 10}, Charge: 7})
				f.run(time.Second / 2)
				arrange(f, f.player.Peer(), e)
				f.run(time.Second / 2)
				drawn := false
				for _, unit := range Units.View(f.player.Client).All() {
					drawn = drawn || unit.Charge == 7
				}
				if a := f.read(e).Answer; a.Seen != drawn || !strings.Contains(a.Because, because) {
					f.Errorf("the client draws it: %v; the inspector says %+v", drawn, a)
				}
			})
		})
	}
}

func TestMapAndClients(t *testing.T) {
	withFixture(t, nettest.Clean, func(f *fixture) {
		f.units.Spawn(Unit{Pos: geom.Vec3{X: 1, Y: 2, Z: 3}})
		f.units.Spawn(Unit{Pos: geom.Vec3{X: 90}})
		f.player.Peer().SetBudget(5000)
		f.run(2 * time.Second)
		r := f.read(0)
		if got := fmt.Sprint(r.Types); got != "[{2 [{1 3 true} {90 0 false}]}]" {
			f.Errorf("the map is %s", got)
		}
		if c := r.Clients[0]; c.Name != "<b>ann</b>" || c.Budget != 5000 || math.Abs(c.RoundTripMillis-100) > 20 {
			f.Errorf("the client is %+v", c)
		}
	})
}

func TestBytesByFieldMatchWhatTheClientDecodes(t *testing.T) {
	for name, tolerance := range map[string]float32{"exact": 0, "with a tolerance": 0.1} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, nettest.Profile{RoundTrip: 100 * time.Millisecond}, func(f *fixture) {
				f.player.Peer().SetTolerance(afterimage.Tolerance{Distance: tolerance})
				f.circle(100)
				f.run(time.Second)
				replica := unwrap.Client(f.player.Client).Replica()
				decodedBits := make([]float64, 5)
				replica.Types[0].FieldBits = decodedBits
				var r reading
				for range 10 {
					r = f.read(0)
					f.run(time.Second)
				}
				r = f.read(0)
				sum := 0.0
				for i, field := range r.Bill.Types[0].Fields {
					decoded := decodedBits[i] / 8
					f.Logf("field %d: %.0f bytes, decoded %.0f", i, field.Bytes, decoded)
					if sum += field.Bytes; math.Abs(field.Bytes-decoded) > 0.03*decoded+1 {
						f.Errorf("field %d is billed %.0f bytes, and the client decoded %.0f", i, field.Bytes, decoded)
					}
				}
				if total := float64(r.Bill.Bytes); sum > total || sum < total/2 {
					f.Errorf("the fields add up to %.0f of %.0f bytes", sum, total)
				}
			})
		})
	}
}

// circle spawns units that go round, and now and then change their other fields.
func (f *fixture) circle(count int) {
	for range count {
		f.units.Spawn(Unit{})
	}
	f.net.Step = func(step *afterimage.Step) {
		i := int64(0)
		for _, unit := range f.units.All() {
			i++
			sin, cos := math.Sincos(float64(step.Tick)/40 + float64(i))
			unit.Pos = geom.Vec3{X: float32(20 * cos), Z: float32(20 * sin)}
			unit.Charge, unit.Note = uint16((step.Tick+i)/20), fmt.Sprint((step.Tick+i)/100)
		}
	}
}

func TestTicksAreTimedOnlyWhileSomeoneLooks(t *testing.T) {
	withFixture(t, nettest.Perfect, func(f *fixture) {
		f.net.Step = func(*afterimage.Step) { time.Sleep(7 * time.Millisecond) }
		f.run(time.Second)
		if times := f.read(0).Times; len(times) != 0 {
			f.Errorf("before anyone looked, ticks took %v", times)
		}
		f.run(2 * time.Second / 20)
		if times := f.read(0).Times; fmt.Sprint(times) != "[{7 7}]" {
			f.Errorf("ticks took %v", times)
		}
		f.run(5 * time.Second)
		if r := f.read(0); len(r.Times) != 0 || r.Bill.Bytes != 0 {
			f.Errorf("measuring went on after the page had closed: %+v", r)
		}
	})
}

func TestRequests(t *testing.T) {
	with := func(change func(*http.Request)) *http.Request {
		r := local("")
		change(r)
		return r
	}
	withFixture(t, nettest.Perfect, func(f *fixture) {
		expect := func(in *inspect.Inspector, r *http.Request, status int, text string) {
			f.Helper()
			w := httptest.NewRecorder()
			in.ServeHTTP(w, r)
			if body, _ := io.ReadAll(w.Body); w.Code != status || !strings.Contains(string(body), text) {
				f.Errorf("status %d, want %d and %q in %.200s", w.Code, status, text, body)
			}
		}
		in := f.inspector
		remote := with(func(r *http.Request) { r.RemoteAddr = "192.0.2.1:50000" })
		expect(in, local(""), http.StatusOK, "<title>Afterimage inspector")
		expect(in, local("?part=script"), http.StatusOK, "reading")
		expect(in, remote, http.StatusForbidden, "hidden state")
		expect(in, with(func(r *http.Request) { r.Host = "rebound.example" }), http.StatusForbidden, "hidden state")
		expect(in, with(func(r *http.Request) { r.Header.Set("X-Forwarded-For", "192.0.2.1") }), http.StatusForbidden, "")
		expect(in, with(func(r *http.Request) { r.Method = http.MethodPost }), http.StatusMethodNotAllowed, "GET")
		expect(in, local("?part=other"), http.StatusNotFound, `no part "other"`)
		expect(in, local("?part=reading&entity=x"), http.StatusBadRequest, "entity must be a number")
		expect(in, local("?part=reading"), http.StatusServiceUnavailable, "not ticking")

		guarded := inspect.New(f.server, inspect.Config{Authorize: func(r *http.Request) bool { return r == remote }})
		expect(guarded, remote, http.StatusOK, "<title>")
		expect(guarded, local(""), http.StatusForbidden, "not authorized")
	})
}

func TestReadingNamesTheLastMisprediction(t *testing.T) {
	withFixture(t, nettest.Clean, func(f *fixture) {
		e := f.units.SpawnFor(f.player.Peer(), Unit{})
		Units.View(f.player.Client).Simulate(nil)
		f.player.Client.PredictWorld(func(*afterimage.Step) {}, nil)
		f.run(time.Second)
		unit, _ := f.units.Get(e)
		unit.Charge = 9
		f.run(time.Second)
		got := f.read(e).Clients[0]
		if m := got.Misprediction; got.Corrections != 1 || m.Field != "Unit.Charge" || m.Predicted != "0" || m.Actual != "9" || m.Tick == 0 {
			f.Errorf("the client is %+v", got)
		}
	})
}
