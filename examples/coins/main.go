// Command coins is the game of the tutorial. With no argument it is the server, and with a URL a player.
package main

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
)

func main() {
	if len(os.Args) > 1 {
		log.Fatal(play(os.Args[1]))
	}
	server, err := newServer()
	if err == nil {
		log.Print("serving at http://localhost:7777")
		err = host.ListenAndServe(context.Background(), "localhost:7777", server, tick)
	}
	log.Fatal(err)
}

func play(url string) error {
	client, err := connect.Dial(context.Background(), url, game)
	if err != nil {
		return err
	}
	predict(client)
	for frames := time.Tick(time.Second / 60); err == nil; frame(client) {
		err = client.Update(<-frames)
	}
	return err
}
