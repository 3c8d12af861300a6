//go:build !js

package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/transport"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: sizes FOLDER")
	}
	log.Fatal(serve(os.Args[1]))
}

// serve serves a folder beside the game. It prints its URL, and then each line that a page posts to /report.
func serve(folder string) error {
	server, err := afterimage.NewServer(game, afterimage.ServerConfig{MaxDatagram: transport.MaxPayload})
	if err != nil {
		return err
	}
	site := http.NewServeMux()
	site.Handle("GET /", http.FileServer(http.Dir(folder)))
	site.HandleFunc("POST /report", func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(os.Stdout, r.Body) })
	h, err := host.Listen(echoing{server}, host.Config{
		Addr: "127.0.0.1:0", Handler: site,
		Authenticate: func(r *http.Request) (any, error) { return r.URL.Query().Has("echo"), nil },
	})
	if err != nil {
		return err
	}
	fmt.Println(h.URL())
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Minute)
	defer cancel()
	return h.Run(ctx, newStep(server))
}

// echoing keeps a client that joins with ?echo out of the game, and sends each of its payloads back.
type echoing struct{ *afterimage.Server }

func (e echoing) Accept(conn afterimage.Conn, data any) {
	if data != true {
		e.Server.Accept(conn, data)
		return
	}
	go func() {
		defer conn.Close()
		for {
			switch payload, _, err := conn.Receive(); {
			case payload != nil:
				conn.Send(payload)
			case err != nil:
				return
			default:
				time.Sleep(time.Millisecond)
			}
		}
	}()
}

func newStep(server *afterimage.Server) func(*afterimage.Step) {
	dots, slates, receipts := dots.Table(server), slates.Table(server), receipts.Table(server)
	inbox := keys.Inbox(server)
	for range crowd {
		dots.Spawn(Dot{})
	}
	return func(*afterimage.Step) {
		for _, dot := range dots.All() {
			dot.Pos = dot.Pos.Add(geom.Vec2{X: rand.Float32() - 0.5, Y: rand.Float32() - 0.5})
		}
		for peer := range server.Joined() {
			receipt := receipts.SpawnFor(peer, Receipt{})
			check(slates.Delegate(slates.SpawnFor(peer, Slate{}), peer, func(_, proposed *Slate) bool {
				if r, ok := receipts.Get(receipt); ok {
					r.Slate = append(r.Slate[:0], proposed.Data...)
				}
				return true
			}))
		}
		for e, receipt := range receipts.All() {
			receipt.Keys = append(receipt.Keys[:0], inbox.For(e).Value.Data...)
		}
		for peer, parcel := range parcels.Received(server) {
			check(parcels.Send(peer.Only(), parcel))
		}
		for peer, note := range notes.Received(server) {
			check(notes.Send(peer.Only(), note))
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
