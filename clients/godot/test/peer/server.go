package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/host"
)

type (
	ship struct {
		Pos       geom.Vec3 `net:"position,step=0.01"`
		Yaw       float32   `net:"angle,orientation,bits=12"`
		HitPoints uint8
		Cargo     []string         `net:"len=4"`
		Ammo      map[string]int32 `net:"len=4"`
		Unused    int16
	}
	stick struct {
		Speed float32
		Fire  bool `net:"press"`
	}
	line struct {
		Text string
		From afterimage.Entity
	}
	order   struct{ Count int32 }
	receipt struct {
		Prices []float32 `net:"len=8"`
	}
)

var (
	game   = afterimage.NewSchema("go game", 60)
	ships  = afterimage.Entities[ship](game, afterimage.EntityConfig{Name: "Ship", Prediction: afterimage.PredictedByOwner})
	sticks = afterimage.Inputs[stick](game, afterimage.InputConfig{Name: "Stick"})
	chat   = afterimage.Messages[line](game, afterimage.MessageConfig{Name: "Chat", Sender: afterimage.FromAnyone})
	buy    = afterimage.Requests[order, receipt](game, afterimage.RequestConfig{Name: "Buy"})
)

func runServer(schemaFile string) error {
	described, describeErr := json.Marshal(game)
	srv, err := afterimage.NewServer(game, afterimage.ServerConfig{})
	if err := errors.Join(describeErr, err, os.WriteFile(schemaFile, described, 0o600)); err != nil {
		return err
	}
	buy.Handle(srv, func(_ *afterimage.Peer, o order, reply func(receipt, error)) {
		if o.Count == 0 {
			reply(receipt{}, errors.New("buy at least one"))
		} else {
			reply(receipt{[]float32{0.5, float32(o.Count)}}, nil)
		}
	})
	h, err := host.Listen(srv, host.Config{Addr: "localhost:0"})
	if err != nil {
		return err
	}
	fmt.Println(h.URL())
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()
	return h.Run(ctx, play)
}

func play(step *afterimage.Step) {
	srv := step.Server()
	for peer := range srv.Joined() {
		ships.Table(srv).SpawnFor(peer, ship{Yaw: 1, HitPoints: 9, Cargo: []string{"tea"}, Ammo: map[string]int32{"shot": 3}, Unused: 5})
	}
	for e, s := range ships.Table(srv).All() {
		in := sticks.In(step).For(e).Value
		s.Pos.X += in.Speed * step.Dt
		if in.Fire {
			s.HitPoints--
		}
	}
	for _, said := range chat.Received(srv) {
		said.Text += "!"
		_ = chat.Send(srv.Everyone(), said) // it is short, and the queue is empty
	}
}
