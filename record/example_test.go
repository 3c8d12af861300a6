package record_test

import (
	"bytes"
	"fmt"
	"log"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/record"
)

func Example() {
	type Clock struct{ Seconds int32 }
	game := afterimage.NewSchema("example", 10)
	clocks := afterimage.Entities[Clock](game)
	server, _ := afterimage.NewServer(game, afterimage.ServerConfig{})

	var file bytes.Buffer
	recorder, err := record.Start(&file, server, record.Config{}) // or Create, for a file
	if err != nil {
		log.Fatal(err)
	}
	for range 100 {
		server.Tick(time.Now(), func(step *afterimage.Step) { clocks.Table(server).Single().Seconds = int32(step.Tick / 10) })
	}
	if err := recorder.Close(); err != nil {
		log.Fatal(err)
	}

	recording, err := record.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		log.Fatal(err)
	}
	playback, err := recording.Play(game, record.Viewer{})
	if err != nil {
		log.Fatal(err)
	}
	playback.Seek(6500 * time.Millisecond)
	if err := playback.Update(0); err != nil {
		log.Fatal(err)
	}
	clock, _ := clocks.View(playback.Client()).Single()
	fmt.Println(clock.Seconds)
	// Output: 6
}
