package demo

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/tools/crowd"
)

const (
	botRange    = 25 // metres from the middle of the field, and to a target
	botPush     = 70 // of 127
	shotsPerMin = 15

	botHeader = "Demo-Bot"
	botData   = "bot" // of a peer that the demo itself plays
)

func authenticate(r *http.Request) (any, error) {
	if r.Header.Get(botHeader) != "" {
		return botData, nil
	}
	return nil, nil
}

// playBot joins, and plays until ctx ends.
func playBot(ctx context.Context, url string) error {
	client, err := connect.Dialer{Header: http.Header{botHeader: {"yes"}}}.Dial(ctx, url, Schema)
	if err != nil {
		return fmt.Errorf("a bot could not join: %w", err)
	}
	defer client.Close()
	b := bot{client: client}
	for frames := time.Tick(time.Second / crowd.DefaultRate); ctx.Err() == nil; <-frames {
		Sticks.Outbox(client).Set(b.think())
		if err := client.Update(time.Now()); err != nil {
			return fmt.Errorf("a bot lost its connection: %w", err)
		}
	}
	return nil
}

// A bot strolls round the middle of the field and shoots now and then. It knows only what its client is sent.
type bot struct {
	client *afterimage.Client
	goal   geom.Vec3
}

func (b *bot) think() (stick Stick) {
	field, ok := fields.View(b.client).Single()
	if !ok {
		return stick
	}
	for _, self := range Players.View(b.client).Owned() {
		if b.goal == (geom.Vec3{}) || b.goal.Distance(self.Pos) < 3 {
			near := func() float32 { return field.Side/2 + (2*rand.Float32()-1)*min(botRange, field.Side/2) }
			b.goal = onGround(near(), near())
		}
		way := b.goal.Sub(self.Pos).Normalize()
		stick = Stick{X: int8(botPush * way.X), Z: int8(botPush * way.Z), Yaw: yawOf(way)}
		if rand.IntN(60*crowd.DefaultRate) < shotsPerMin {
			b.takeAim(&stick, self.Pos)
		}
	}
	return stick
}

func (b *bot) takeAim(stick *Stick, from geom.Vec3) {
	nearest := float32(botRange)
	for _, walker := range Walkers.View(b.client).All() {
		if distance := walker.Pos.Distance(from); distance < nearest && walker.Gait != fallen {
			nearest, stick.Yaw, stick.Fire = distance, yawOf(walker.Pos.Sub(from)), true
		}
	}
}

func yawOf(way geom.Vec3) float32 { return float32(math.Atan2(float64(way.Z), float64(way.X))) }
