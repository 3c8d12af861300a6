package main

import (
	"context"
	"fmt"
	"math"
	"net/url"
	"syscall/js"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/transport"
)

var (
	window = js.Global()
	status = element("status")
	canvas = element("rink")
	brush  = canvas.Call("getContext", "2d")
)

func main() {
	err := play()
	status.Set("textContent", err.Error())
	fmt.Println(err)
}

// play takes two settings from the page's URL: transport=websocket or webtransport, and follow, for an autopilot.
func play() error {
	page, err := url.Parse(window.Get("location").Get("href").String())
	if err != nil {
		return err
	}
	settings := page.Query()
	dialer := connect.Dialer{Transport: transport.Kind(settings.Get("transport"))}
	client, err := dialer.Dial(context.Background(), page.String(), game)
	if err != nil {
		return err
	}
	defer client.Close()
	view, stick, steer := pucks.View(client), sticks.Outbox(client), readKeys()
	if settings.Has("follow") {
		steer = func() Stick { return follow(view) }
	}
	afterimage.Predict(view, stick, glide)
	for frames := animationFrames(); ; <-frames {
		stick.Set(steer())
		if err := client.Update(time.Now()); err != nil {
			return err
		}
		draw(view)
		status.Set("textContent", fmt.Sprintf("Arrow keys steer. Round trip: %d ms", client.Stats().RoundTrip.Milliseconds()))
	}
}

func animationFrames() <-chan struct{} {
	frames := make(chan struct{}, 1)
	var next js.Func
	next = js.FuncOf(func(js.Value, []js.Value) any {
		if len(frames) == 0 {
			frames <- struct{}{}
		}
		return window.Call("requestAnimationFrame", next)
	})
	window.Call("requestAnimationFrame", next)
	return frames
}

func readKeys() func() Stick {
	held := map[string]int8{}
	for event, state := range map[string]int8{"keydown": 1, "keyup": 0} {
		window.Call("addEventListener", event, js.FuncOf(func(_ js.Value, args []js.Value) any {
			held[args[0].Get("key").String()] = state
			return nil
		}))
	}
	return func() Stick {
		return Stick{X: held["ArrowRight"] - held["ArrowLeft"], Y: held["ArrowDown"] - held["ArrowUp"]}
	}
}

// follow steers towards the puck that is farthest away.
func follow(view *afterimage.View[Puck]) Stick {
	var way geom.Vec2
	for _, own := range view.Owned() {
		for _, other := range view.All() {
			if to := other.Pos.Sub(own.Pos); to.Length() > way.Length() {
				way = to
			}
		}
	}
	return Stick{X: int8(min(max(way.X, -1), 1)), Y: int8(min(max(way.Y, -1), 1))}
}

func draw(view *afterimage.View[Puck]) {
	side := canvas.Get("width").Float()
	scale := side / (rinkSize + 2)
	paint := func(puck *Puck, color string) {
		brush.Set("fillStyle", color)
		brush.Call("beginPath")
		brush.Call("arc", float64(puck.Pos.X+1)*scale, float64(puck.Pos.Y+1)*scale, scale, 0, 2*math.Pi)
		brush.Call("fill")
	}
	brush.Call("clearRect", 0, 0, side, side)
	for _, puck := range view.All() {
		paint(puck, "#5aa9e6")
	}
	for _, puck := range view.Owned() {
		paint(puck, "#ffb454")
	}
}

func element(id string) js.Value { return window.Get("document").Call("getElementById", id) }
