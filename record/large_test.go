package record_test

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/record"
)

func TestPlaybackShowsMoreEntitiesThanALiveViewHolds(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes over a minute under the race detector")
	}
	const count = 70_000
	server, err := afterimage.NewServer(game, afterimage.ServerConfig{})
	if err != nil {
		t.Fatal(err)
	}
	for range count {
		ships.Table(server).Spawn(Ship{Rot: geom.Quat{W: 1}})
	}
	var file bytes.Buffer
	recorder, err := record.Start(&file, server, record.Config{})
	if err != nil {
		t.Fatal(err)
	}
	for tick := range 6 {
		server.Tick(time.Unix(0, 0).Add(time.Duration(tick)*tickTime), func(*afterimage.Step) {
			var last afterimage.Entity
			for e, ship := range ships.Table(server).All() {
				ship.Hull, last = uint8(tick), e
			}
			if tick == 2 {
				turrets.Table(server).Spawn(Turret{On: last})
			}
		})
	}
	err = recorder.Close()
	recording, readErr := record.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err := errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	playback, err := recording.Play(game, record.Viewer{})
	if err != nil {
		t.Fatal(err)
	}
	if err := playback.Update(time.Second); err != nil {
		t.Fatal(err)
	}
	current := 0
	for _, ship := range ships.View(playback.Client()).All() {
		if ship.Hull == 5 {
			current++
		}
	}
	if turret, _ := turrets.View(playback.Client()).Single(); current != count || turret == nil || turret.On == 0 {
		t.Errorf("it shows %d of %d ships as they ended, and the turret %v", current, count, turret)
	}
}
