package region_test

import (
	"log/slog"
	"math"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/cluster/partition"
	"github.com/afterimage/afterimage/internal/cluster/region"
	"github.com/afterimage/afterimage/internal/tools/crowd"
)

type walker struct {
	Pos    geom.Vec3 `net:"position,step=0.01"`
	Yaw    float32   `net:"angle,bits=9"`
	Health uint8     `net:"max=100"`
	Anim   uint8     `net:"max=2"`
	number int
}

var (
	crowdGame = afterimage.NewSchema("crowd", crowd.DefaultRate)
	walkers   = afterimage.Entities[walker](crowdGame)
)

// A meter is a Cluster that counts what regions say to each other.
type meter struct {
	regions                  []*region.Region
	from                     int
	seq                      uint64
	mirrorBytes, handedBytes int
}

func (m *meter) SendMirrorFrame(to int, frame []byte) {
	m.mirrorBytes += len(frame)
	m.regions[to].ReceiveMirrorFrame(frame)
}

func (m *meter) SendHandover(to int, compress func() []byte) {
	bundle := compress()
	m.seq, m.handedBytes = m.seq+1, m.handedBytes+len(bundle)
	m.regions[to].ReceiveHandover(m.from, m.seq, bundle)
}

func (m *meter) TryCheckpoint() error   { return nil }
func (m *meter) Running(int) bool       { return true }
func (m *meter) Reachable(int) bool     { return true }
func (m *meter) Takes(int, string) bool { return true }
func (m *meter) Mixed() bool            { return false }
func (m *meter) Servers() []string      { return nil }

// BenchmarkFourRegions gives each region the large crowd's walkers, and so two borders of a kilometre. It reports what
// one region costs beyond a lone server with as many, with no clients on either.
func BenchmarkFourRegions(b *testing.B) {
	const regions, each = 4, 10_000
	people, m := crowd.New(regions*each, 1), new(meter)
	borders := partition.Map{{float32(people.Side / 2)}, nil, {float32(people.Side / 2)}}
	config := afterimage.ServerConfig{ViewRadius: crowd.ViewRadius, Workers: 1}
	servers := make([]*afterimage.Server, regions+1)
	for i := range servers {
		servers[i], _ = afterimage.NewServer(crowdGame, config)
	}
	for i, server := range servers[:regions] {
		r, err := region.New(server, region.Config{
			Map: borders, ViewRadius: crowd.ViewRadius, Margin: crowd.ViewRadius / 4, Index: i, Epoch: int64(i + 1),
			Prefix: int64(i + 1), Tickets: new(region.Tickets), Log: slog.Default(),
		}, m, 0)
		check(b, err)
		m.regions = append(m.regions, r)
	}
	lone := servers[regions]
	for number, w := range people.Walkers {
		walkers.Table(servers[borders.Find(partition.Point{w.X, w.Y, w.Z})]).Spawn(walker{number: number})
		if number < each {
			walkers.Table(lone).Spawn(walker{number: number})
		}
	}
	var now time.Time
	var together, alone time.Duration
	mirrored, crossed := 0, 0
	walk := func(step *afterimage.Step) {
		for _, value := range walkers.In(step).Simulated() {
			w := &people.Walkers[value.number]
			value.Pos, value.Yaw = geom.Vec3{X: float32(w.X), Y: float32(w.Y), Z: float32(w.Z)}, float32(w.Yaw)
			value.Health, value.Anim = w.Health, uint8(w.Anim)
		}
	}
	tick := func() {
		people.Step()
		now = now.Add(time.Second / crowd.DefaultRate)
		began := time.Now()
		for m.from = range m.regions {
			check(b, m.regions[m.from].Tick(now, walk))
			crossed += len(m.regions[m.from].Crossings.Exited)
		}
		between := time.Now()
		lone.Tick(now, walk)
		together, alone = together+between.Sub(began), alone+time.Since(between)
	}
	for range 2 * crowd.DefaultRate {
		tick()
	}
	together, alone, crossed, m.mirrorBytes, m.handedBytes = 0, 0, 0, 0, 0
	for b.Loop() {
		tick()
	}

	for e := range servers[0].Near(geom.Vec3{}, math.MaxInt32) {
		if servers[0].Mirrored(e) {
			mirrored++
		}
	}
	began := time.Now()
	compress, _, err := m.regions[0].Checkpoint()
	check(b, err)
	packed := time.Since(began)
	ticks := float64(b.N * regions)
	b.ReportMetric(float64(len(compress()))/1000, "checkpoint-kB")
	b.ReportMetric((time.Since(began)-packed).Seconds()*1000, "checkpoint-compress-ms")
	b.ReportMetric(packed.Seconds()*1000, "checkpoint-tick-ms")
	b.ReportMetric((together-regions*alone).Seconds()*1000/ticks, "extra-ms/tick")
	b.ReportMetric(float64(mirrored), "mirrored")
	b.ReportMetric(float64(m.mirrorBytes)/ticks*crowd.DefaultRate/1000, "mirror-kB/s")
	b.ReportMetric(float64(crossed)/ticks*crowd.DefaultRate, "crossings/s")
	b.ReportMetric(float64(m.handedBytes)/float64(max(crossed, 1)), "B/crossing")
}
