// Command witness joins the demo at a URL over UDP and walks to and fro. It prints the players that it draws as lines
// of JSON, for the browser tests.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"time"

	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/internal/tools/demo"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: witness URL")
	}
	log.Fatal(witness(os.Args[1]))
}

func witness(url string) error {
	client, err := connect.Dial(context.Background(), url, demo.Schema)
	if err == nil {
		err = demo.Choices.Tell(client, demo.Settings{Name: "Gopher"})
	}
	for out := json.NewEncoder(os.Stdout); err == nil; time.Sleep(50 * time.Millisecond) {
		stick := demo.Stick{Z: 100}
		if time.Now().Second()%4 < 2 {
			stick.Z = -100
		}
		demo.Sticks.Outbox(client).Set(stick)
		if err = client.Update(time.Now()); err != nil {
			break
		}
		players := []demo.Player{}
		for _, player := range demo.Players.View(client).All() {
			players = append(players, *player)
		}
		err = out.Encode(players)
	}
	return err
}
