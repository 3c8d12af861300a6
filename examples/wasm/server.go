//go:build !js

package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/host"
)

const thisPackage = "github.com/afterimage/afterimage/examples/wasm"

//go:embed index.html
var indexPage string

func main() {
	addr := flag.String("addr", "localhost:7777", "where to listen")
	flag.Parse()
	if err := run(*addr); err != nil {
		log.Fatal(err)
	}
}

func run(addr string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "pucks")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	site, err := buildSite(dir)
	if err != nil {
		return err
	}
	h, step, err := listen(host.Config{Addr: addr, Handler: site})
	if err != nil {
		return err
	}
	fmt.Println("Open", h.URL())
	return h.Run(ctx, step)
}

func listen(config host.Config) (*host.Host, func(*afterimage.Step), error) {
	server, err := afterimage.NewServer(game, afterimage.ServerConfig{})
	if err != nil {
		return nil, nil, err
	}
	table, inbox := pucks.Table(server), sticks.Inbox(server)
	h, err := host.Listen(server, config)
	return h, func(step *afterimage.Step) {
		for peer := range server.Joined() {
			table.SpawnFor(peer, Puck{Pos: geom.Vec2{X: rinkSize / 2, Y: rinkSize / 2}})
		}
		for e, puck := range table.All() {
			glide(step, e, puck, inbox.For(e).Value)
		}
	}, err
}

// buildSite compiles this package for the browser, into dir. A real game would do that beforehand, and embed the files.
func buildSite(dir string) (*http.ServeMux, error) {
	client := filepath.Join(dir, "client.wasm")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", client, thisPackage)
	build.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the client, which needs this module's source: %w\n%s", err, output)
	}
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("finding Go's wasm_exec.js: %w", err)
	}
	site := http.NewServeMux()
	site.Handle("GET /client.wasm", http.FileServer(http.Dir(dir)))
	site.Handle("GET /wasm_exec.js", http.FileServer(http.Dir(strings.TrimSpace(string(goRoot))+"/lib/wasm")))
	site.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, indexPage) })
	return site, nil
}
