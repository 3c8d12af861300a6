// Command crowd draws replicated walkers with animated skeletons, and swaying grass, and counts the moves that an
// engine would be told of, with and without thresholds. It runs on a virtual network, so it ends at once.
//
//	go run ./examples/crowd [flags] [clip.bvh]
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"text/tabwriter"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
	"github.com/afterimage/afterimage/scene"
)

// A Walker is all that travels. Its skeleton is animated on the client.
type Walker struct {
	Pos geom.Vec3 `net:"position,step=0.01"`
	Yaw float32   `net:"angle,orientation,bits=10"`
}

var (
	game    = afterimage.NewSchema("crowd", 20)
	walkers = afterimage.Entities[Walker](game)
)

const degree = math.Pi / 180

// levels are in metres. The first is the truth that the others are measured against.
var levels = []scene.Thresholds{
	{},
	{Distance: 0.001, Angle: 0.25 * degree},
	{Distance: 0.005, Angle: 1 * degree},
	{Distance: 0.01, Angle: 2 * degree},
	{Distance: 0.02, Angle: 4 * degree},
	{Distance: 0.05, Angle: 10 * degree},
}

type options struct {
	walkers, blades int
	speed, unit     float64
	length          time.Duration
	clip            string
}

func main() {
	var o options
	flag.IntVar(&o.walkers, "walkers", 100, "how many walkers")
	flag.IntVar(&o.blades, "grass", 5000, "how many blades of grass")
	flag.Float64Var(&o.speed, "speed", 1.4, "metres a second, for the half of the walkers that move")
	flag.Float64Var(&o.unit, "unit", 0.01, "the metres in one unit of the clip")
	flag.DurationVar(&o.length, "time", 5*time.Second, "how long to play")
	flag.Parse()
	o.clip = flag.Arg(0)
	if err := run(o, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "crowd:", err)
		os.Exit(1)
	}
}

func run(o options, out io.Writer) error {
	if o.walkers < 1 || o.blades < 0 || !(o.speed >= 0 && o.speed <= 100 && o.unit > 0) || o.length < time.Second {
		return errors.New("give at least 1 walker and 1s, a speed from 0 to 100, a positive unit and no negative grass")
	}
	body, err := loadSkeleton(o.clip, float32(o.unit))
	if err != nil {
		return err
	}
	var screens []*screen
	for _, limits := range levels {
		screens = append(screens, newScreen(body, limits, o.blades))
	}
	if err := play(o, screens); err != nil {
		return err
	}
	return report(out, screens)
}

// play runs a server and one client, which draws 60 frames a second on every screen.
func play(o options, screens []*screen) error {
	server, err := afterimage.NewServer(game, afterimage.ServerConfig{})
	if err != nil {
		return err
	}
	table := walkers.Table(server)
	for i := range o.walkers {
		table.Spawn(Walker{Pos: geom.Vec3{X: float32(i % 10), Z: float32(i / 10)}, Yaw: float32(i)})
	}
	network := nettest.New(game, server, nettest.Config{})
	network.Step = func(step *afterimage.Step) { walk(table, float32(o.speed)*step.Dt) }
	player, err := network.Join(nil, afterimage.ClientConfig{})
	if err != nil {
		return err
	}
	view := walkers.View(player.Client)
	player.OnFrame = func() {
		for _, s := range screens {
			if view.Len() > 0 {
				s.draw(view)
				s.compare(screens[0])
			}
		}
	}
	return errors.Join(network.Run(o.length), player.Err())
}

// walk takes every other walker one stride round a circle.
func walk(table *afterimage.Table[Walker], stride float32) {
	const radius = 5
	moves := false
	for _, w := range table.All() {
		moves = !moves
		if moves {
			w.Yaw += stride / radius
			w.Pos = w.Pos.Add(geom.AxisAngle(geom.Vec3{Y: 1}, w.Yaw).Rotate(geom.Vec3{Z: stride}))
		}
	}
}

func report(out io.Writer, screens []*screen) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "thresholds\tbone moves/frame\tsaved\tworst error\tbound\tgrass moves/frame\t")
	for _, s := range screens {
		// The first frame places everything, whatever the thresholds, and is not counted.
		frames := float64(max(s.frames-1, 1))
		fmt.Fprintf(table, "%.3g mm, %.3g°\t%.1f\t%.0f%%\t%.1f mm\t%.1f mm\t%.1f\t\n",
			1000*s.limits.Distance, s.limits.Angle/degree, float64(s.boneMoves)/frames,
			100*float64(screens[0].boneMoves-s.boneMoves)/float64(max(screens[0].boneMoves, 1)),
			1000*s.worst, 1000*s.body.rig.Bound(s.limits), float64(s.grassMoves)/frames)
	}
	return table.Flush()
}
