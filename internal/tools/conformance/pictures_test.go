package conformance_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/tools/conformance"
)

const picturesFile = "testdata/pictures.json"

// pictures is what a client draws of the golden packets, if it updates every FrameMillis from 0 on, and has by then
// received each packet at its time. Every client must draw it to within the steps.
type pictures struct {
	FrameMillis int64 `json:"frameMs"`
	Steps       struct {
		Pos float64 `json:"pos"`
		Rot float64 `json:"rot"`
		Yaw float64 `json:"yaw"`
	} `json:"steps"`
	Pictures []picture `json:"pictures"`
}

type picture struct {
	Millis  int64                `json:"ms"`
	Figures []conformance.Figure `json:"figures"`
}

// A replay gives a client the packets that have arrived by now.
type replay struct {
	link.NoConn
	packets []packet
	now     int64
}

func at(millis int64) time.Time { return epoch.Add(time.Duration(millis) * time.Millisecond) }

func (r *replay) Receive() ([]byte, time.Time, error) {
	if len(r.packets) == 0 || r.packets[0].Millis > r.now {
		return nil, time.Time{}, nil
	}
	next := r.packets[0]
	r.packets = r.packets[1:]
	return next.Data, at(next.Millis), nil
}

func draw(t *testing.T, g golden) (drawn pictures) {
	t.Helper()
	const framesPerPicture = 7 // which no tick or send rate divides
	drawn.FrameMillis = 16
	drawn.Steps.Pos, drawn.Steps.Rot, drawn.Steps.Yaw = 0.01, math.Sqrt2/2/511, 2*math.Pi/1024
	client, err := afterimage.NewClient(conformance.Schema, afterimage.ClientConfig{})
	check(t, err)
	conn := &replay{packets: g.Down}
	check(t, client.Start(conn, g.Welcome))
	for ; len(conn.packets) > 0; conn.now += drawn.FrameMillis {
		check(t, client.Update(at(conn.now)))
		if conn.now%(framesPerPicture*drawn.FrameMillis) == 0 {
			drawn.Pictures = append(drawn.Pictures, picture{conn.now, conformance.Figures(client)})
		}
	}
	return drawn
}

func recordPictures(t *testing.T) {
	t.Helper()
	data, err := json.Marshal(draw(t, load(t)))
	check(t, err)
	data = bytes.ReplaceAll(data, []byte(`{"ms"`), []byte("\n"+`{"ms"`))
	check(t, os.WriteFile(picturesFile, append(data, '\n'), 0o600))
}

func TestGoldenPacketsDrawAsRecorded(t *testing.T) {
	if *update || *redraw {
		recordPictures(t)
	}
	var want pictures
	data, err := os.ReadFile(picturesFile)
	check(t, err)
	check(t, json.Unmarshal(data, &want))
	got := draw(t, load(t))
	if len(got.Pictures) != len(want.Pictures) {
		t.Fatalf("drew %d pictures, want %d", len(got.Pictures), len(want.Pictures))
	}
	for i, p := range want.Pictures {
		figures := got.Pictures[i].Figures
		same := len(figures) == len(p.Figures)
		for n := 0; same && n < len(figures); n++ {
			a, b := figures[n], p.Figures[n]
			same = a.Tag == b.Tag && a.Stage == b.Stage && apart(a.Pos[:], b.Pos[:], 1) <= want.Steps.Pos &&
				min(apart(a.Rot[:], b.Rot[:], 1), apart(a.Rot[:], b.Rot[:], -1)) <= want.Steps.Rot &&
				math.Abs(float64(geom.AngleDiff(a.Yaw, b.Yaw))) <= want.Steps.Yaw
		}
		if !same {
			t.Fatalf("at %d ms drew %v, want %v; if every client is to draw that, record it with -redraw", p.Millis, figures, p.Figures)
		}
	}
}

func apart(a, b []float32, sign float32) (most float64) {
	for i := range a {
		most = max(most, math.Abs(float64(a[i]-sign*b[i])))
	}
	return most
}
