package record_test

import (
	"bytes"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/record"
)

var writeGolden = flag.String("write-golden", "", "record a golden file for a new format version to this path")

func TestEveryFieldPlaysBackAsItWas(t *testing.T) {
	r, p := play(t, recorded(t, 35), record.Viewer{})
	check(t, r.Damage())
	equal(t, "the duration", r.Duration(), timeOf(35))
	equal(t, "the time of a tick", r.TimeOf(11), time.Second)
	equal(t, "the players", r.Players(), []string{"ann", "bob"})
	equal(t, "what is unmatched", p.Unmatched(), nil)
	expectAll(t, p, 1, 35)
}

// Golden files are never rewritten or removed: each stands for the files that a release has left in the world.
func TestGoldenFilesStillPlay(t *testing.T) {
	const ticks = 103 // past the first snapshot
	if *writeGolden != "" {
		check(t, os.WriteFile(*writeGolden, recorded(t, ticks), 0o600))
	}
	paths, _ := filepath.Glob("testdata/*.rec")
	if len(paths) == 0 {
		t.Fatal("there is no golden file")
	}
	for _, path := range paths {
		r, err := record.Open(path)
		check(t, err)
		check(t, r.Damage())
		p, err := r.Play(game, record.Viewer{Player: "bob", Team: "red"})
		check(t, err)
		equal(t, "the shouts", len(heard(t, p)), 12)
		_, ship := only(t, ships.View(p.Client()))
		equal(t, "the hidden fields", [2]int{int(ship.Ammo), int(ship.Plan)}, [2]int{1000 + ticks, 7})
		for _, first := range []int64{1, ticks - 1} {
			p.Seek(timeOf(first))
			expectAll(t, p, first, ticks)
		}
		check(t, r.Close())
	}
}

func TestMotionBlendsButTeleportsJump(t *testing.T) {
	_, p := play(t, recorded(t, 20), record.Viewer{})
	for !p.Done() {
		check(t, p.Update(tickTime/4))
		tick := 1 + p.Position().Seconds()*rate
		_, ship := only(t, ships.View(p.Client()))
		if want := shipAt(int64(tick + 1e-9)).Pos.Z; math.Abs(float64(ship.Pos.X)-tick) > 1e-4 || ship.Pos.Z != want {
			t.Fatalf("at tick %.2f the ship is at %v", tick, ship.Pos)
		}
	}
	turret, _ := only(t, turrets.View(p.Client()))
	if at := turrets.View(p.Client()).Transform(turret).Pos; at.Distance(geom.Vec3{X: 20, Y: 2, Z: 499}) > 0.01 {
		t.Errorf("the turret is at %v in the world", at)
	}
}

func TestSeekingShowsAnyTickAndReportsTheDifference(t *testing.T) {
	const ticks = 230
	_, p := play(t, recorded(t, ticks), record.Viewer{})
	random, onScreen := rand.New(rand.NewPCG(1, 1)), 0
	for _, tick := range []int64{150, 3, 100, 101, 99, 14, ticks, 24, 25, 2, 200, 9} {
		p.Seek(timeOf(tick))
		for step := time.Duration(0); step == 0 || tick < ticks && random.IntN(3) > 0; step = tickTime {
			tick += int64(step / tickTime)
			check(t, p.Update(step))
			expectTick(t, p, tick)
			for range turrets.View(p.Client()).Spawned() {
				onScreen++
			}
			for range turrets.View(p.Client()).Despawned() {
				onScreen--
			}
			equal(t, "turrets by their events", onScreen, turrets.View(p.Client()).Len())
			if shouted := slices.Collect(shouts.Heard(p.Client())); step == 0 && len(shouted) > 0 {
				t.Errorf("seeking to tick %d made %v heard", tick, shouted)
			}
		}
	}
	p.Seek(-time.Hour)
	equal(t, "the position before the start", p.Position(), 0)
	check(t, p.Update(math.MaxInt64))
	expectTick(t, p, ticks)
}

func heard(t *testing.T, p *record.Playback) (ticks []int32) {
	for step := time.Duration(0); !p.Done(); step = tickTime {
		check(t, p.Update(step))
		ship, _ := only(t, ships.View(p.Client()))
		for shout := range shouts.Heard(p.Client()) {
			if ticks = append(ticks, shout.Tick); shout.Tick > 0 {
				equal(t, "the shout's time", p.Position(), timeOf(int64(shout.Tick)))
				equal(t, "the shouter", shout.By, ship)
			}
		}
	}
	return ticks
}

func TestMessagesAreHeardInTimeByTheirRecipients(t *testing.T) {
	file := recorded(t, 30)
	_, spectator := play(t, file, record.Viewer{})
	equal(t, "what a spectator hears", heard(t, spectator), []int32{1, 11, 21})
	_, bob := play(t, file, record.Viewer{Player: "bob"})
	equal(t, "what bob hears", heard(t, bob), []int32{1, 11, -1, 21})
}

func TestHiddenFieldsGoByTheViewer(t *testing.T) {
	file := recorded(t, 30)
	for _, c := range []struct {
		viewer            record.Viewer
		tick              int64
		owned, ammo, plan int
	}{
		{record.Viewer{}, 5, 0, 0, 0},
		{record.Viewer{Team: "red"}, 5, 0, 0, 7},
		{record.Viewer{Player: "ann"}, 5, 1, 1005, 7},
		{record.Viewer{Player: "ann"}, 22, 0, 0, 0},
		{record.Viewer{Player: "bob"}, 22, 1, 1022, 7},
	} {
		_, p := play(t, file, c.viewer)
		check(t, p.Update(timeOf(c.tick)))
		owned := 0
		for range ships.View(p.Client()).Owned() {
			owned++
		}
		_, ship := only(t, ships.View(p.Client()))
		equal(t, "owned, ammo, plan and secret",
			[]int{owned, int(ship.Ammo), int(ship.Plan), int(ship.Secret)}, []int{c.owned, c.ammo, c.plan, 0})
		equal(t, "the server's secret", ships.Table(p.Server()).Single().Secret, int32(-c.tick))
	}
	r, _ := play(t, file, record.Viewer{})
	if _, err := r.Play(game, record.Viewer{Player: "cid"}); err == nil {
		t.Error("an unknown player was accepted")
	}
}

func TestRecordingBegunLateAtALowerSendRate(t *testing.T) {
	v := newVoyage(t, 4)
	v.run(t, 14)
	path := filepath.Join(t.TempDir(), "match.rec")
	recorder, err := record.Create(path, v.server, record.Config{})
	check(t, err)
	v.run(t, 26)
	check(t, recorder.Close())
	check(t, recorder.Close())
	v.run(t, 5)
	if _, err := record.Create(path, v.server, record.Config{}); err == nil {
		t.Error("Create overwrote a recording")
	}
	file, err := os.ReadFile(path)
	check(t, err)
	r, p := play(t, file, record.Viewer{})
	equal(t, "the players", r.Players(), []string{"2", "1"})
	equal(t, "the duration", r.Duration(), 25*tickTime)
	for tick, step := int64(15), time.Duration(0); !p.Done(); tick, step = tick+1, tickTime {
		check(t, p.Update(step))
		if _, ship := only(t, ships.View(p.Client())); ship.Pos.Distance(shipAt(tick).Pos) > 1e-4 {
			t.Fatalf("in tick %d the ship is at %v", tick, ship.Pos)
		}
		if tick%5 == 0 {
			expectTick(t, p, tick)
		}
	}
}

type Mote struct {
	Pos geom.Vec3 `net:"position,step=0.01"`
	Rot geom.Quat `net:"bits=10"`
}

var (
	dust  = afterimage.NewSchema("dust", 20)
	motes = afterimage.Entities[Mote](dust)
)

func TestALargeWorldPlaysWithNoBandwidthLimit(t *testing.T) {
	const count, ticks = 5000, 4
	at := func(i int, tick int64) geom.Vec3 {
		random := rand.New(rand.NewPCG(uint64(i), uint64(tick)))
		return geom.Vec3{X: float32(i), Y: 1000 * random.Float32(), Z: 1000 * random.Float32()}
	}
	server, err := afterimage.NewServer(dust, afterimage.ServerConfig{})
	check(t, err)
	for range count {
		motes.Table(server).Spawn(Mote{})
	}
	var file bytes.Buffer
	recorder, err := record.Start(&file, server, record.Config{})
	check(t, err)
	for range ticks {
		server.Tick(time.Time{}, func(step *afterimage.Step) {
			i := 0
			for _, m := range motes.Table(server).All() {
				m.Pos, i = at(i, step.Tick), i+1
			}
		})
	}
	check(t, recorder.Close())
	r, err := read(file.Bytes())
	check(t, err)
	p, err := r.Play(dust, record.Viewer{})
	check(t, err)
	for tick := range int64(ticks) {
		check(t, p.Update(time.Duration(min(tick, 1))*time.Second/20))
		equal(t, "the motes", motes.View(p.Client()).Len(), count)
		for _, m := range motes.View(p.Client()).All() {
			if want := at(int(m.Pos.X+0.5), tick+1); m.Pos.Distance(want) > 0.01 {
				t.Fatalf("in tick %d a mote is at %v, want %v", tick+1, m.Pos, want)
			}
		}
	}
}
