package bench

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/files/trace"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/server/parallel"
	"github.com/afterimage/afterimage/internal/tools/crowd"
	"github.com/afterimage/afterimage/internal/tools/plain20"
)

const (
	// plainBufferTicks is the slowest tier's period, which a client must wait out to interpolate.
	plainBufferTicks = 4
	// The scheme keeps no views, and counting them by brute force takes as long as a tick.
	plainCountTicks = 10
)

// A plainScheme is the hand-written scheme, with or without a grid.
type plainScheme struct {
	scene  *crowdScene
	rate   int
	world  *crowd.Crowd
	server *plain20.Server
	pool   *parallel.Pool
	encode func(worker, from, to int)
	sends  []func([]byte) // by client
	tick   uint32
	stats  tickStats
}

func newPlainScheme(scene *crowdScene, o *CrowdOptions) (*plainScheme, error) {
	world := &crowd.Crowd{Walkers: make([]crowd.Walker, o.Entities), Side: scene.side}
	server, err := plain20.NewServer(world, o.Scheme == "plain20-grid")
	if err != nil {
		return nil, err
	}
	p := &plainScheme{
		scene: scene, rate: o.Rate, world: world, server: server,
		pool: parallel.New(o.Workers), sends: make([]func([]byte), o.Clients),
	}
	encoders := make([]*plain20.Encoder, o.Workers)
	for i := range encoders {
		encoders[i] = server.NewEncoder()
	}
	p.encode = func(worker, from, to int) {
		for client := from; client < to; client++ {
			encoders[worker].Encode(client, p.sends[client])
		}
	}
	return p, nil
}

func (p *plainScheme) Greet(hello []byte) ([]byte, error)    { return hello, nil }
func (p *plainScheme) Accept(conn afterimage.Conn, data any) { p.sends[data.(int)] = conn.Send }
func (p *plainScheme) dropViewers()                          {}

func (p *plainScheme) Tick(_ time.Time, step func(*afterimage.Step)) {
	const batch = 8
	p.tick++
	step(nil)
	p.server.Capture(p.tick)
	p.pool.Run(len(p.sends), batch, p.encode)
}

func (p *plainScheme) updateWorld() {
	for i := range p.world.Walkers {
		s := p.scene.present(i)
		p.world.Walkers[i] = crowd.Walker{X: s.X, Y: s.Y, Z: s.Z, Yaw: s.Yaw}
	}
}

func (p *plainScheme) afterTick() (tickStats, error) {
	if p.tick%plainCountTicks == 1 {
		p.stats.inView = 0
		for client := range p.sends {
			for range p.scene.visible(client, float64(p.tick)) {
				p.stats.inView++
			}
		}
	}
	return p.stats, nil
}

func (p *plainScheme) newHeadless(_ int, open opener) (updateFunc, error) {
	conn, _, err := open([]byte("{}"))
	discard := func([]byte, time.Time) error { return nil }
	return func(time.Time) error { return drain(conn, discard) }, err
}

type plainViewer struct {
	client plain20.Client
	conn   afterimage.Conn
	scene  *crowdScene
	rate   float64

	epoch  time.Time
	offset float64 // from ticks since the epoch to the tick that is arriving
	shown  float64

	checked, mismatches int64
	first               error
}

func (p *plainScheme) newViewer(_ int, open opener) (viewer, error) {
	conn, _, err := open([]byte("{}"))
	v := &plainViewer{conn: conn, scene: p.scene, rate: float64(p.rate)}
	v.client.OnSample = v.check
	return v, err
}

func (v *plainViewer) Update(now time.Time) error {
	err := drain(v.conn, v.receive)
	if !v.epoch.IsZero() {
		v.shown = max(v.shown, now.Sub(v.epoch).Seconds()*v.rate+v.offset-plainBufferTicks)
	}
	return err
}

func (v *plainViewer) receive(packet []byte, arrived time.Time) error {
	const weight = 0.02
	known := v.client.NewestTick()
	err := v.client.Receive(packet)
	if newest := v.client.NewestTick(); v.epoch.IsZero() {
		v.epoch, v.offset = arrived, float64(newest)
	} else if newest > known {
		v.offset += weight * (float64(newest) - arrived.Sub(v.epoch).Seconds()*v.rate - v.offset)
	}
	return err
}

func (v *plainViewer) check(id int, tick uint32, got plain20.Pose) {
	const yawStep = 2 * math.Pi / (1 << 16)
	want := v.scene.walkersAt(int64(tick))[id]
	v.checked++
	if got.Pos != want.Position || math.Abs(float64(geom.AngleDiff(got.Yaw, want.Yaw))) > yawStep {
		v.mismatches++
		v.first = cmp.Or(v.first, fmt.Errorf("tick %d: the client decoded entity %d differently from the server", tick, id))
	}
}

func (v *plainViewer) drawn() iter.Seq2[int, trace.Pose] {
	return func(yield func(int, trace.Pose) bool) {
		for id := range v.scene.size() {
			if pose, drawn := v.client.At(id, v.shown); drawn && !yield(id, yawPose(pose.Pos, pose.Yaw)) {
				return
			}
		}
	}
}

func (v *plainViewer) RenderTime() float64                    { return v.shown }
func (v *plainViewer) Loaded() bool                           { return v.shown > plainBufferTicks }
func (v *plainViewer) fieldBits() ([]schema.Field, []float64) { return nil, nil }

// The scheme repeats itself for ever and promises no convergence, so only its samples are checked.
func (v *plainViewer) quiet() bool                   { return true }
func (v *plainViewer) checks() (int64, int64, error) { return v.checked, v.mismatches, v.first }
