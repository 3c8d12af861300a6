package demo

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/internal/cluster/natsd"
)

// startMembers runs two in this process, and returns the URL of one once both regions run.
func startMembers(t *testing.T, natsURL, fleet string) (url string, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	reports, out := io.Pipe()
	var members sync.WaitGroup
	for i := range 2 {
		members.Go(func() {
			o := memberConfig{NATS: natsURL, Fleet: fleet, Number: i + 1, Servers: 2, Walkers: 100}
			if err := (&member{out: json.NewEncoder(out)}).run(ctx, o, t.Output()); err != nil {
				t.Error(err)
				out.CloseWithError(err)
			}
		})
	}
	stop = func() {
		cancel()
		members.Wait()
	}
	t.Cleanup(stop)
	defer reports.Close()
	var b regionReport
	for lines, running := json.NewDecoder(reports), map[int]bool{}; len(running) < 2; running[b.Region] = true {
		check(t, lines.Decode(&b))
	}
	return b.URL, stop
}

// until updates a client until the condition holds. Only a test that fails waits long.
func until(t *testing.T, client *afterimage.Client, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(20 * time.Millisecond) {
		check(t, client.Update(time.Now()))
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until ", what)
		}
	}
}

func TestShotsAndPlayersCrossABorderAndNATSIsLeftAsItWas(t *testing.T) {
	broker, err := natsd.Start(t.TempDir(), 0)
	check(t, err)
	t.Cleanup(broker.Stop)
	natsURL, release, err := provideNATS(broker.URL(), "demo-test")
	check(t, err)
	url, stop := startMembers(t, natsURL, "demo-test")
	client, err := connect.Dial(t.Context(), url, Schema)
	check(t, err)
	field := func() Field {
		if f, ok := fields.View(client).Single(); ok {
			return *f
		}
		return Field{}
	}
	check(t, Choices.Tell(client, Settings{Name: "Ann"}))
	until(t, client, "Ann is in", func() bool { return selfOf(client).Name == "Ann" && field().Side != 0 })

	farSide := field().Borders[0] + margin/2
	until(t, client, "a walker falls in the other region", func() bool {
		from, nearest := selfOf(client).Pos, float32(math.MaxFloat32)
		for _, walker := range Walkers.View(client).All() {
			if distance := walker.Pos.Distance(from); walker.Pos.X > farSide && walker.Gait == fallen {
				return true
			} else if walker.Pos.X > farSide && distance < nearest {
				nearest = distance
				Sticks.Outbox(client).Set(Stick{Yaw: yawOf(walker.Pos.Sub(from)), Fire: true})
			}
		}
		return false
	})

	Sticks.Outbox(client).Set(Stick{X: math.MaxInt8})
	until(t, client, "Ann has crossed", func() bool { return selfOf(client).Region == 1 })
	check(t, Choices.Tell(client, Settings{}))
	until(t, client, "her first name is back", func() bool { return selfOf(client).Name != "Ann" })
	if self := selfOf(client); self.Name != "Guest 1" || self.Score == 0 {
		t.Errorf("she arrived as %+v", self)
	}
	client.Close()
	stop()

	conn, err := nats.Connect(natsURL)
	check(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	check(t, err)
	_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "other"})
	check(t, errors.Join(err, release()))
	var left []string
	for name := range js.StreamNames(t.Context()).Name() {
		left = append(left, name)
	}
	if len(left) != 1 || left[0] != "other" {
		t.Errorf("NATS is left with the streams %v", left)
	}
}

func TestAMemberRefusesABadConfig(t *testing.T) {
	for in, cause := range map[string]string{"": "for the demo to start", `{"Number":3,"Servers":2}`: "no server 3 of 2"} {
		err := RunMember(t.Context(), strings.NewReader(in), io.Discard, io.Discard)
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: %v", in, err)
		}
	}
}
