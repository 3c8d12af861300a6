package host_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/server/checkpoint"
	"github.com/afterimage/afterimage/internal/unwrap"
	"github.com/afterimage/afterimage/lockstep"
)

func newSignServer() *afterimage.Server {
	return must(afterimage.NewServer(signGame, afterimage.ServerConfig{ResumeGrace: -1}))
}

func savingTo(path string, interval time.Duration) host.Config {
	return host.Config{Addr: "127.0.0.1:0", SaveFile: path, SaveInterval: interval, Logger: slog.New(slog.DiscardHandler)}
}

// signStep builds a world of signs, which all show the tick.
func signStep(room string, count int) func(*afterimage.Step) {
	return func(step *afterimage.Step) {
		table := signs.Table(step.Server())
		for i := 0; step.Tick == 1 && i < count; i++ {
			table.Spawn(Sign{Room: room})
		}
		for _, s := range table.All() {
			s.Tick = int32(step.Tick)
		}
	}
}

// savedSigns fails the test unless the file is a whole save of one tick, and returns that tick and the count of signs.
func savedSigns(t *testing.T, path string) (tick int64, count int) {
	t.Helper()
	server := newSignServer()
	if err := server.Load(bytes.NewReader(must(os.ReadFile(path)))); err != nil {
		t.Fatal(err)
	}
	server.Tick(time.Now(), func(step *afterimage.Step) { tick = step.Tick - 1 })
	for _, s := range signs.Table(server).All() {
		if int64(s.Tick) != tick {
			t.Fatalf("the save of tick %d holds %+v", tick, s)
		}
	}
	return tick, signs.Table(server).Len()
}

func expectFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	if got := must(fs.Glob(os.DirFS(dir), "*")); !slices.Equal(got, want) {
		t.Errorf("the directory has %v, not %v", got, want)
	}
}

func expectError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got %v, which does not mention %q", err, word)
		}
	}
}

func TestShutdownSavesTheLastStepAndThePlayersEntities(t *testing.T) {
	path := filepath.Join(t.TempDir(), "world")
	type wrapped struct{ *afterimage.Server }
	server := newSignServer()
	h := must(host.Listen(wrapped{server}, savingTo(path, time.Hour)))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	client := must(connect.Dial(ctx, h.URL(), signGame))
	defer client.Close()
	var last int64
	var avatar afterimage.Entity
	err := h.Run(ctx, func(step *afterimage.Step) {
		for peer := range server.Joined() {
			avatar = signs.Table(server).SpawnFor(peer, Sign{})
			stop()
		}
		signStep("hall", 1)(step)
		last = step.Tick
	})
	if tick, count := savedSigns(t, path); err != nil || tick != last || count != 2 {
		t.Fatalf("got %v, and %d signs of tick %d, not %d", err, count, tick, last)
	}

	server = newSignServer()
	defer must(host.Listen(server, savingTo(path, time.Hour))).Close()
	if orphans := slices.Collect(server.Orphans()); !slices.Equal(orphans, []afterimage.Entity{avatar}) {
		t.Errorf("the orphans are %v", orphans)
	}
	expectFiles(t, filepath.Dir(path), "world", "world.lock")
}

func TestAGameWithItsOwnLoopIsSavedButNotAfterAPanic(t *testing.T) {
	path := filepath.Join(t.TempDir(), "world")
	server := newSignServer()
	h := must(host.Listen(server, savingTo(path, time.Nanosecond)))
	eventually(t, "a tick is saved", func() bool {
		server.Tick(time.Now(), signStep("hall", 2))
		_, count := savedSigns(t, path)
		return count == 2
	})
	func() {
		defer func() { _ = recover() }()
		server.Tick(time.Now(), func(*afterimage.Step) {
			signs.Table(server).Spawn(Sign{})
			panic("half done")
		})
	}()
	server.Close("", signStep("hall", 2))
	if err := h.Close(); err != nil {
		t.Fatal(err)
	}
	if _, count := savedSigns(t, path); count != 2 {
		t.Errorf("%d signs were saved", count)
	}
}

func TestTheWorldIsSavedEarlyBeforeItsReservedIDsRunOut(t *testing.T) {
	path := filepath.Join(t.TempDir(), "world")
	server := newSignServer()
	defer must(host.Listen(server, savingTo(path, time.Hour))).Close()
	defer server.Close("", nil)
	for range checkpoint.ReservedIDs * 3 / 4 {
		unwrap.Server(server).Source().World.NewID()
	}
	eventually(t, "a tick is saved", func() bool {
		server.Tick(time.Now(), signStep("hall", 1))
		_, count := savedSigns(t, path)
		return count == 1
	})
}

func TestListenRefusesWhatItCannotLoadAndLeavesItAlone(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "world")
	listen := func(server host.Server, path string) error {
		h, err := host.Listen(server, savingTo(path, 0))
		if err == nil {
			h.Close()
		}
		return err
	}
	first := must(host.Listen(newSignServer(), savingTo(path, 0)))
	expectError(t, listen(newSignServer(), path), path, "another server is using it")
	first.Close()

	sound := must(os.ReadFile(path))
	for cause, data := range map[string][]byte{"empty": {}, "cut short": sound[:len(sound)-1], "not a saved world": []byte("notes")} {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		expectError(t, listen(newSignServer(), path), path, cause)
		if !bytes.Equal(must(os.ReadFile(path)), data) {
			t.Errorf("a file that is %s was changed", cause)
		}
	}
	filled := newSignServer()
	signs.Table(filled).Spawn(Sign{})
	expectError(t, listen(filled, filepath.Join(dir, "new")), "Step.Tick is 1")
	expectError(t, listen(newSignServer(), filepath.Join(dir, "unmounted", "world")), "unmounted")
	expectError(t, listen(must(lockstep.NewRelay(pads, lockstep.RelayConfig{})), path), "no world to save")
	_, err := host.ListenRooms(func(string) (host.Room, error) { return host.Room{}, nil }, savingTo(path, 0))
	expectError(t, err, "Room.SaveFile")
	_, err = host.Listen(newSignServer(), savingTo(path, -1))
	expectError(t, err, "SaveInterval")
	expectFiles(t, dir, "world", "world.lock")
}

func TestTheFileIsKeptWhenAFieldIsDropped(t *testing.T) {
	path := filepath.Join(t.TempDir(), "world")
	server := newSignServer()
	h := must(host.Listen(server, savingTo(path, 0)))
	server.Close("", signStep("hall", 1))
	h.Close()
	before := must(os.ReadFile(path))

	renamed := afterimage.NewSchema("signs", 100)
	afterimage.Entities[struct{ Place string }](renamed, afterimage.EntityConfig{Name: "Sign"})
	server = must(afterimage.NewServer(renamed, afterimage.ServerConfig{Logger: slog.New(slog.DiscardHandler)}))
	must(host.Listen(server, savingTo(path, 0))).Close()
	if !bytes.Equal(must(os.ReadFile(path+".1.bak")), before) {
		t.Error("the copy differs")
	}
}

// listenSavedRooms gives each room a file in dir.
func listenSavedRooms(t *testing.T, dir string) *testRooms {
	h := &testRooms{t: t}
	h.Rooms = must(host.ListenRooms(func(name string) (host.Room, error) {
		return host.Room{Server: newSignServer(), Step: signStep(name, 1), SaveFile: filepath.Join(dir, name+".save")}, nil
	}, host.Config{Addr: "127.0.0.1:0", SaveInterval: time.Hour, Logger: slog.New(slog.NewTextHandler(h, nil))}))
	t.Cleanup(func() { h.Close() })
	return h
}

func TestEachRoomSavesWhenItClosesAndLoadsWhenItOpens(t *testing.T) {
	dir := t.TempDir()
	h := listenSavedRooms(t, dir)
	red := h.enter("red")
	expectPlay(t, red, "red")
	red.Close()
	eventually(t, "the room closes", func() bool { return len(h.Names()) == 0 })
	first, _ := savedSigns(t, filepath.Join(dir, "red.save"))

	expectPlay(t, h.enter("red"), "red")
	expectPlay(t, h.enter("blue"), "blue")
	broken := filepath.Join(dir, "broken.save")
	if err := os.WriteFile(broken, []byte("notes"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := h.refusal("broken", signHello); got != "500 the room's saved world cannot be opened" {
		t.Errorf("got %s", got)
	}
	if err := h.Close(); err != nil || string(must(os.ReadFile(broken))) != "notes" {
		t.Errorf("got %v, or the file was changed", err)
	}
	expectError(t, errors.New(h.logged()), broken, "not a saved world")
	if second, count := savedSigns(t, filepath.Join(dir, "red.save")); first < 10 || second < first+10 || count != 1 {
		t.Errorf("the room was saved in ticks %d and %d, with %d signs", first, second, count)
	}
	if _, count := savedSigns(t, filepath.Join(dir, "blue.save")); count != 1 {
		t.Errorf("the other room has %d signs", count)
	}
}

func TestARoomThatCannotSaveKeepsTryingAndReportsItAtShutdown(t *testing.T) {
	dir := t.TempDir()
	h := listenSavedRooms(t, dir)
	for _, name := range []string{"red", "blue"} {
		expectPlay(t, h.enter(name), name)
		// Nothing can be written where a full directory stands.
		if err := os.MkdirAll(filepath.Join(dir, name+".save.tmp", "blocked"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	h.End("red", "")
	eventually(t, "the failure is logged", func() bool { return strings.Contains(h.logged(), "could not be saved") })
	if err := os.RemoveAll(filepath.Join(dir, "red.save.tmp")); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the room closes", func() bool { return len(h.Names()) == 1 })
	if _, count := savedSigns(t, filepath.Join(dir, "red.save")); count != 1 {
		t.Errorf("%d signs were saved", count)
	}
	expectError(t, h.Close(), "cannot save", "blue.save")
}
