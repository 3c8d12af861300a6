package demo

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	"github.com/afterimage/afterimage/internal/transport/join"
)

// staleAfter is the silence after which a region's last report is ignored.
const staleAfter = 2500 * time.Millisecond

// A proxy is the one URL of a world, where a real game would have a load balancer. It serves the page, and passes
// joins, the inspector and the overlay on to the members, whose reports tell it which are alive and what they hold.
// Players' packets do not pass through it. Any goroutine may use it.
type proxy struct {
	mu        sync.Mutex
	regions   []regionState // as many as there were servers
	crossings int
}

// A regionState is a region's last report.
type regionState struct {
	regionReport
	server     int // its number, or 0 for none
	receivedAt time.Time
}

func (p *proxy) update(server int, report regionReport) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.regions[report.Region] = regionState{report, server, time.Now()}
	p.crossings += report.Crossings
}

func (p *proxy) forget(server int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, region := range p.regions {
		if region.server == server {
			p.regions[i] = regionState{}
		}
	}
}

// running returns the regions that have reported lately.
func (p *proxy) running() (regions []regionState) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, region := range p.regions {
		if time.Since(region.receivedAt) < staleAfter {
			regions = append(regions, region)
		}
	}
	return regions
}

// statsRow adds the players' crossings since the start, and how many walkers each server keeps.
func (p *proxy) statsRow(seconds int) string {
	walkers := make([]int, len(p.regions))
	var regions []regionStats
	for _, region := range p.running() {
		walkers[region.server-1] += region.Stats.Walkers
		regions = append(regions, region.Stats)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return fmt.Sprintf("%s %10d  %5d", statsRow(seconds, regions...), p.crossings, walkers)
}

func (p *proxy) routes() http.Handler {
	mux := pageRoutes()
	mux.HandleFunc(join.Path, func(w http.ResponseWriter, r *http.Request) {
		p.forward(w, r, func(regionState) bool { return true })
	})
	starting := http.RedirectHandler(inspectorOf(startingRegion(len(p.regions))), http.StatusFound)
	mux.Handle("/inspect", starting)
	mux.Handle("/inspect/{$}", starting)
	mux.HandleFunc("/regions/", func(w http.ResponseWriter, r *http.Request) {
		if index, ok := regionOf(r); ok && index < len(p.regions) {
			p.forward(w, r, func(region regionState) bool { return region.Region == index })
		} else {
			http.NotFound(w, r)
		}
	})
	return mux
}

// forward sends a request to the server of the matching region that reported last.
func (p *proxy) forward(w http.ResponseWriter, r *http.Request, matches func(regionState) bool) {
	var latest regionState
	for _, region := range p.running() {
		if matches(region) && region.receivedAt.After(latest.receivedAt) {
			latest = region
		}
	}
	target, err := url.Parse(latest.URL)
	if latest.server == 0 || err != nil {
		unavailable(w, r, err)
		return
	}
	// The Host header stays, for the inspector to check.
	rewrite := func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host }
	(&httputil.ReverseProxy{Rewrite: rewrite, Transport: join.Unpooled{}, ErrorHandler: unavailable}).ServeHTTP(w, r)
}

// unavailable refuses a join as a server would. Anything else gets plain text, which the inspector shows as it is.
func unavailable(w http.ResponseWriter, r *http.Request, _ error) {
	const reason = "that part of the world is between servers; try again shortly"
	if r.URL.Path != join.Path {
		http.Error(w, reason, http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", join.ContentType)
	w.WriteHeader(http.StatusServiceUnavailable)
	_ = json.NewEncoder(w).Encode(join.Refusal{Reason: reason})
}
