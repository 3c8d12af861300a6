package bench

import (
	"fmt"
	"iter"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage/internal/files/trace"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

func defaults() Options {
	return Options{Net: "clean", Rate: 20, Seed: 1, Transport: "sim", Smoothing: "extrapolate"}
}

func tinyCrowd() CrowdOptions {
	return CrowdOptions{
		Options: defaults(), Scheme: "afterimage", Entities: 60, Clients: 12, Workers: 1, Warmup: time.Second, Ticks: 20,
	}
}

func checked(t *testing.T, r *Result, err error) *Result {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if r.Mismatches > 0 || r.SamplesChecked == 0 || r.Frames == 0 {
		t.Fatalf("%d mismatches in %d samples and %d frames: %v", r.Mismatches, r.SamplesChecked, r.Frames, r.Notes)
	}
	return r
}

func bench(t *testing.T, o CrowdOptions) *Result {
	t.Helper()
	r, err := Crowd(t.Context(), o)
	return checked(t, r, err)
}

func replay(t *testing.T, recording *trace.Trace, o Options) *Result {
	t.Helper()
	r, err := Replay(t.Context(), recording, o, nil)
	return checked(t, r, err)
}

func within(t *testing.T, what string, got, least, most float64) {
	t.Helper()
	if !(least <= got && got <= most) {
		t.Errorf("%s is %g, want %g to %g", what, got, least, most)
	}
}

// circling is 15 s of eight entities on circles, at 25 Hz from t = 100. They join one by one, and all teleport once.
func circling(t *testing.T, rotation string) *trace.Trace {
	var text strings.Builder
	text.WriteString("t,id,x,y,z" + rotation + "\n")
	for row := range 376 {
		for id := range min(8, 1+row/5) {
			seconds := float64(row) / 25
			angle, radius := seconds*(0.3+0.1*float64(id)), float64(3+id)
			fmt.Fprintf(&text, "%.2f,e%d,%.4f,0,%.4f",
				100+seconds, id, radius*math.Cos(angle)+float64(row/200*500), radius*math.Sin(angle))
			if rotation == ",yaw" {
				fmt.Fprintf(&text, ",%.4f", angle)
			} else if rotation != "" {
				fmt.Fprintf(&text, ",0,%.5f,0,%.5f", math.Sin(angle/2), math.Cos(angle/2))
			}
			text.WriteString("\n")
		}
	}
	recording, err := trace.Read(strings.NewReader(text.String()), trace.Layout{})
	if err != nil {
		t.Fatal(err)
	}
	return recording
}

func TestTraceBytes(t *testing.T) {
	for rotation, most := range map[string]struct{ exact, tolerant float64 }{
		"": {1.41, 0.96}, ",yaw": {1.64, 1.08}, ",qx,qy,qz,qw": {2.04, 1.22},
	} {
		recording, o := circling(t, rotation), defaults()
		exact := replay(t, recording, o)
		within(t, "exact bytes"+rotation, exact.BytesPerEntityTick, 0.8*most.exact, most.exact)
		within(t, "error, with teleports left out", exact.ErrorMaxM, 0.003, 0.05)
		within(t, "rotation error", exact.RotationErrorP99Deg, 0, 0.5)
		o.Tolerance = 0.1
		tolerant := replay(t, recording, o)
		within(t, "tolerant bytes"+rotation, tolerant.BytesPerEntityTick, 0.8*most.tolerant, most.tolerant)
		within(t, "tolerant error", tolerant.ErrorP99M, 0.03, 0.12)
	}
}

func TestEveryNetworkConverges(t *testing.T) {
	recording, o := circling(t, ",yaw"), defaults()
	for _, o.Net = range netsim.Names() {
		network, _ := netsim.Named(o.Net)
		oneWay := network.RoundTrip.Seconds() * 500
		within(t, "delay on "+o.Net, replay(t, recording, o).DelayMs, oneWay+25, 2*oneWay+300)
	}
}

func TestPresentTradesDelayForError(t *testing.T) {
	recording, o := circling(t, ""), defaults()
	o.Present = true
	extrapolated := replay(t, recording, o)
	o.Smoothing = "snap"
	within(t, "delay", extrapolated.DelayMs, -15, 15)
	within(t, "snapping's error", replay(t, recording, o).ErrorP50M, 5*extrapolated.ErrorP50M, 1)
}

func TestFiguresRepeatForAnyNumberOfWorkers(t *testing.T) {
	o := tinyCrowd()
	o.Net = "bad"
	one := bench(t, o)
	o.Workers = 3
	three := bench(t, o)
	one.Cost, three.Cost = nil, nil
	if !reflect.DeepEqual(one, three) {
		t.Errorf("one worker gave %+v\nand three %+v", one, three)
	}
}

func TestMixedGivesTheViewersTheSameMixAsTheRest(t *testing.T) {
	o := tinyCrowd()
	o.Net = mixed
	r := newRun(&o.Options, newCrowdScene(&o, 1), plan{clientCount: 100, workers: 1})
	for _, clients := range [][]*client{r.viewers(), r.clients} {
		shares := map[netsim.Profile]int{}
		for _, s := range clients {
			shares[s.down.Profile()] += 100 / len(clients)
		}
		for name, want := range map[string]int{"clean": 60, "average": 30, "bad": 10} {
			if network, _ := netsim.Named(name); shares[network] != want {
				t.Errorf("%d%% of %d clients are on %s, want %d%%", shares[network], len(clients), name, want)
			}
		}
	}
}

func TestTiersAndTheRichType(t *testing.T) {
	o := tinyCrowd()
	o.Net, o.Entities = mixed, 200
	plain := bench(t, o)
	within(t, "error p99.9", plain.ErrorP999M, plain.ErrorP99M, plain.ErrorMaxM)
	o.Tiers = true
	within(t, "bytes with tiers", bench(t, o).BytesPerEntityTick, 0, 0.9*plain.BytesPerEntityTick)
	o.Tiers, o.Rich, o.Dormant = false, true, 10
	rich := bench(t, o)
	within(t, "rotation error", rich.RotationErrorP99Deg, 0.01, 2)
	for _, name := range []string{"Rotation", "Name", "Target"} {
		if !slices.ContainsFunc(rich.Fields, func(f Field) bool { return f.Name == name && f.BytesPerEntityTick > 0 }) {
			t.Errorf("%s was not sent: %v", name, rich.Fields)
		}
	}
}

func TestHuddlersSeeEachOtherAndNoSleeper(t *testing.T) {
	o := tinyCrowd()
	o.Entities, o.Clients, o.Huddle, o.Dormant = 200, 2, true, 500
	within(t, "entities in view", bench(t, o).MeanVisible, 200, 200)
}

func TestHeapFollowsTheServerAndNotTheClients(t *testing.T) {
	o := tinyCrowd()
	o.Clients = 50 // whose packet readers alone hold some 20 MiB
	base := bench(t, o).ServerHeapMiB
	within(t, "heap", base, 0.05, 8)
	o.Dormant = 10_000
	within(t, "heap of the sleepers", bench(t, o).ServerHeapMiB-base, 0.5, 20)
}

func TestBudgetWindows(t *testing.T) {
	now := time.Unix(0, 0)
	conn, _ := netsim.Connect(&now, netsim.NewLink(netsim.Profile{}, 1), netsim.NewLink(netsim.Profile{}, 2))
	m := bufferedConn{inner: conn}
	// A quiet spell earns no credit for the burst after it.
	for _, bytes := range []int{1, 1, 1, 1, 700, 50, 900, 1} {
		m.Send(make([]byte, bytes))
		m.flush(100)
	}
	within(t, "excess", m.maxExcess, 1350, 1350)
}

// A faultyViewer draws the first two entities only, two metres off.
type faultyViewer struct {
	viewer
	truth scene
}

func (faultyViewer) RenderTime() float64 { return 100.5 }

func (v faultyViewer) drawn() iter.Seq2[int, trace.Pose] {
	return func(yield func(int, trace.Pose) bool) {
		for entity := range 2 {
			pose, _ := v.truth.at(entity, v.RenderTime())
			pose.X, pose.Yaw = pose.X+2, pose.Yaw+math.Pi/2
			yield(entity, pose)
		}
	}
}

func TestScoreSeesWhatIsWrong(t *testing.T) {
	truth, err := newTraceScene(circling(t, ",yaw"), 20)
	if err != nil {
		t.Fatal(err)
	}
	s := &score{lastDrawn: make([]int64, truth.size())}
	s.addFrame(truth, 0, faultyViewer{truth: truth}, 103)
	within(t, "error", s.metres.quantile(0.5), 1.999, 2.002)
	within(t, "rotation error", s.degrees.quantile(0.99), 89.9, 90.1)
	within(t, "missing", ratio(float64(s.missing), s.visible), 0.75, 0.75)
	within(t, "delay", s.delayTicks, 2.5, 2.5)
}

func TestATickOfATraceVisitsOnlyWhatIsThere(t *testing.T) {
	text := "t,id,x,y\n"
	for id := range 1000 {
		text += fmt.Sprintf("%d,%d,0,0\n%d,%[2]d,1,1\n", id, id, id+2)
	}
	recording, err := trace.Read(strings.NewReader(text), trace.Layout{})
	if err != nil {
		t.Fatal(err)
	}
	s, _ := newTraceScene(recording, 2)
	s.advance(1001)
	s.changing()
	for _, want := range [][]int{{498, 499, 500}, {499, 500, 501}} { // the first has just ended
		s.advance(s.now + 1)
		if got := slices.Collect(s.changing()); !slices.Equal(got, want) {
			t.Errorf("tick %d visits %v, want %v", s.now, got, want)
		}
	}
}
