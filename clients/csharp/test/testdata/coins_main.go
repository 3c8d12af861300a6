// This takes the place of main.go in examples/coins, to serve on a free port and print its URL.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/afterimage/afterimage/host"
)

func main() {
	server, err := newServer()
	if err != nil {
		log.Fatal(err)
	}
	h, err := host.Listen(server, host.Config{Addr: "127.0.0.1:0"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(h.URL())
	log.Fatal(h.Run(context.Background(), tick))
}
