package host

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"github.com/afterimage/afterimage/internal/transport/join"
)

const (
	healthPath = "/health"
	// stalledAfter is how long a server may go without a tick before the health route reports it.
	stalledAfter = 5 * time.Second

	headerTimeout  = 10 * time.Second
	maxHeaderBytes = 64 << 10
	// spareSockets are for the game's own pages, beyond one socket for each client and handshake.
	spareSockets = 4096
)

func (f *front) serveHTTP(addr *net.TCPAddr) error {
	listener, err := net.Listen("tcp", addr.String())
	if err != nil {
		return err
	}
	f.url = f.config.url(listener.Addr().(*net.TCPAddr))
	listener = f.config.limitByAddress(listener)
	listener = netutil.LimitListener(listener, f.udp.MaxClients()+f.config.MaxHandshakes+spareSockets)
	if f.config.TLS != nil {
		listener = tls.NewListener(listener, f.config.TLS)
	}
	f.web = &http.Server{ // with no limit on a whole exchange, as the game's handlers may stream
		Handler:           f.routes(),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       headerTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(f.config.Logger.Handler(), slog.LevelWarn),
	}
	f.admitting.Go(func() {
		f.shut(fmt.Errorf("host: the join route failed: %w", f.web.Serve(listener))) // ignored if shut already
	})
	return nil
}

func (f *front) routes() http.Handler {
	prefix, mux := f.config.Prefix, http.NewServeMux()
	mux.Handle(prefix+join.Path, f)
	mux.Handle(prefix+healthPath, f)
	if f.config.Handler != nil {
		mux.Handle(prefix+"/", http.StripPrefix(prefix, f.config.Handler))
	}
	return mux
}

type health struct {
	Status       string `json:"status"`
	Clients      int    `json:"clients"`
	MaxClients   int    `json:"maxClients"`
	Rooms        *int   `json:"rooms,omitempty"`
	StalledRooms int    `json:"stalledRooms,omitempty"`
}

func isStalled(lastTick *time.Time) bool {
	return lastTick != nil && time.Since(*lastTick) > stalledAfter
}

func (f *front) serveHealth(w http.ResponseWriter) {
	status, report := http.StatusServiceUnavailable, health{Clients: f.Clients(), MaxClients: f.udp.MaxClients()}
	switch stalled := f.tenant.examine(&report); {
	case f.Draining() || f.open.Err() != nil:
		report.Status = "draining"
	case stalled:
		report.Status = "stalled"
	default:
		status, report.Status = http.StatusOK, "ok"
	}
	writeJSON(w, status, report)
}

func writeJSON(w http.ResponseWriter, status int, message any) {
	body, err := join.Marshal(message)
	if err != nil {
		http.Error(w, "the server's welcome is not JSON", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", join.ContentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(body) // if the client has gone, its reservation expires
}
