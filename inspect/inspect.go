// Package inspect serves a live page about a running server: a map, each client's connection, bytes by type and
// field, the time that ticks take, and why a client does or does not see an entity.
//
// The page shows what the game hides from its players, so it must never be public. Nothing is served until a game
// mounts an [Inspector], and by default that answers only its own computer. Start with [New].
package inspect

import (
	"embed"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/server/snapshot"
	"github.com/afterimage/afterimage/internal/server/tickcall"
	"github.com/afterimage/afterimage/internal/unwrap"
)

//go:embed page
var page embed.FS

var assets = map[string]string{"": "page/index.html", "script": "page/inspect.min.js", "style": "page/inspect.min.css"}

// Config holds an Inspector's settings. The zero value works.
type Config struct {
	// Authorize decides who may look. The default admits only requests made on this computer, to localhost or a
	// loopback address, that no proxy has marked as forwarded.
	Authorize func(*http.Request) bool
	// Name labels a peer, beside its number. It runs on the tick's goroutine, and its text is never read as HTML.
	Name func(*afterimage.Peer) string
	// RegionURL gives the address of each region's inspector, in a world of several, so that the page can lead there.
	RegionURL func(region int) string
}

// An Inspector is an http.Handler that works at any path. While no page is open it does nothing.
type Inspector struct {
	server *afterimage.Server
	config Config
	calls  *tickcall.Queue

	// These belong to the tick's goroutine, on which each reading is taken.
	source *snapshot.Source
	timer  tickTimer
	meters map[*afterimage.Peer]*trafficMeter
}

// New returns an Inspector for a server.
func New(server *afterimage.Server, config Config) *Inspector {
	if config.Authorize == nil {
		config.Authorize = isLocal
	}
	return &Inspector{
		server: server, config: config, calls: tickcall.NewQueue(server.Post),
		source: unwrap.Server(server).Source(), meters: map[*afterimage.Peer]*trafficMeter{},
	}
}

// ServeHTTP serves the page, and the readings that it asks for.
func (in *Inspector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	part := r.URL.Query().Get("part")
	switch {
	case !in.config.Authorize(r):
		http.Error(w, "the inspector shows hidden state, and this request is not authorized", http.StatusForbidden)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "the inspector only reads; it takes GET", http.StatusMethodNotAllowed)
	case part == "reading":
		in.serveReading(w, r)
	case assets[part] != "":
		http.ServeFileFS(w, r, page, assets[part])
	default:
		http.Error(w, fmt.Sprintf("the inspector has no part %q", part), http.StatusNotFound)
	}
}

func (in *Inspector) serveReading(w http.ResponseWriter, r *http.Request) {
	selected, err := parseSelection(r.URL.Query())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	reading, err := tickcall.Run(r.Context(), in.calls, func() *reading { return in.read(selected) })
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	body, err := json.Marshal(reading)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body) // the page may have closed
}

// A selection is the client and the entity that are selected on a page. Zero is none.
type selection struct{ client, entity uint64 }

func parseSelection(query url.Values) (s selection, err error) {
	for name, id := range map[string]*uint64{"client": &s.client, "entity": &s.entity} {
		if text := query.Get(name); text != "" {
			if *id, err = strconv.ParseUint(text, 10, 64); err != nil {
				return s, fmt.Errorf("the %s must be a number, not %q", name, text)
			}
		}
	}
	return s, nil
}

// isLocal also checks the name that was asked for, since any web site can point its own at the loopback address.
func isLocal(r *http.Request) bool {
	from, _, _ := net.SplitHostPort(r.RemoteAddr)
	to := (&url.URL{Host: r.Host}).Hostname()
	forwarded := r.Header.Get("Forwarded")+r.Header.Get("X-Forwarded-For") != ""
	return isLoopback(from) && (to == "localhost" || isLoopback(to)) && !forwarded
}

func isLoopback(address string) bool {
	ip, err := netip.ParseAddr(address)
	return err == nil && ip.IsLoopback()
}
