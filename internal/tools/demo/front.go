package demo

import (
	"encoding/json"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	"github.com/afterimage/afterimage/internal/transport/join"
)

// staleAfter is the silence after which a region's last bulletin counts for nothing.
const staleAfter = 2500 * time.Millisecond

// A front is the one URL of a world, where a real game would have a load balancer. It serves the page, and passes
// joins, the inspector and the overlay on to the members, whose bulletins tell it which are alive and what they hold.
// Players' packets do not pass through it. Any goroutine may use it.
type front struct {
	mu        sync.Mutex
	regions   []news // as many as there were servers
	crossings int
}

// news is a region's last bulletin.
type news struct {
	bulletin
	server  int // its number, or 0 for none
	heardAt time.Time
}

func (f *front) hear(server int, b bulletin) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.regions[b.Region], f.crossings = news{b, server, time.Now()}, f.crossings+b.Crossings
}

func (f *front) forget(server int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, n := range f.regions {
		if n.server == server {
			f.regions[i] = news{}
		}
	}
}

// running returns the news of the regions that have been heard from lately.
func (f *front) running() (regions []news) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, n := range f.regions {
		if time.Since(n.heardAt) < staleAfter {
			regions = append(regions, n)
		}
	}
	return regions
}

func (f *front) figures() Figures {
	walkers := make([]int, len(f.regions))
	var parts []census
	for _, n := range f.running() {
		walkers[n.server-1] += n.Census.Walkers
		parts = append(parts, n.Census)
	}
	figures := figuresOf(parts...)
	f.mu.Lock()
	defer f.mu.Unlock()
	figures.Walkers, figures.Crossings = walkers, f.crossings
	return figures
}

func (f *front) routes() http.Handler {
	mux := pageRoutes()
	mux.HandleFunc(join.Path, func(w http.ResponseWriter, r *http.Request) {
		f.pass(w, r, func(news) bool { return true })
	})
	mux.HandleFunc("/regions/", func(w http.ResponseWriter, r *http.Request) {
		if index, ok := regionOf(r); ok && index < len(f.regions) {
			f.pass(w, r, func(n news) bool { return n.Region == index })
		} else {
			http.NotFound(w, r)
		}
	})
	return mux
}

// pass sends a request to the server of the suitable region that was heard from last.
func (f *front) pass(w http.ResponseWriter, r *http.Request, suits func(news) bool) {
	var latest news
	for _, n := range f.running() {
		if suits(n) && n.heardAt.After(latest.heardAt) {
			latest = n
		}
	}
	target, err := url.Parse(latest.URL)
	if latest.server == 0 || err != nil {
		unavailable(w, r, err)
		return
	}
	// The Host header stays, for the inspector to check.
	rewrite := func(p *httputil.ProxyRequest) { p.Out.URL.Scheme, p.Out.URL.Host = target.Scheme, target.Host }
	(&httputil.ReverseProxy{Rewrite: rewrite, Transport: join.Unpooled{}, ErrorHandler: unavailable}).ServeHTTP(w, r)
}

func unavailable(w http.ResponseWriter, _ *http.Request, _ error) {
	w.Header().Set("Content-Type", join.ContentType)
	w.WriteHeader(http.StatusServiceUnavailable)
	_ = json.NewEncoder(w).Encode(join.Refusal{Reason: "that part of the world is between servers; try again shortly"})
}
