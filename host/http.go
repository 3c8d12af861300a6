package host

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"github.com/afterimage/afterimage/internal/join"
)

const (
	healthPath = "/health"
	// stalledAfter is how long Run may go without a tick before the health route fails.
	stalledAfter = 5 * time.Second

	headerTimeout  = 10 * time.Second
	maxHeaderBytes = 64 << 10
	// spareSockets are for the game's own pages, beyond one socket for each client and handshake.
	spareSockets = 4096
)

func (h *Host) serveHTTP(addr *net.TCPAddr) error {
	listener, err := net.Listen("tcp", addr.String())
	if err != nil {
		return err
	}
	h.url = h.config.url(listener.Addr().(*net.TCPAddr))
	listener = netutil.LimitListener(listener, h.udp.MaxClients()+h.config.MaxHandshakes+spareSockets)
	if h.config.TLS != nil {
		listener = tls.NewListener(listener, h.config.TLS)
	}
	h.web = &http.Server{ // with no limit on a whole exchange, as the game's handlers may stream
		Handler:           h.routes(),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       headerTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(h.config.Logger.Handler(), slog.LevelWarn),
	}
	h.admitting.Go(func() {
		h.shut(fmt.Errorf("host: the join route failed: %w", h.web.Serve(listener))) // ignored if shut already
	})
	return nil
}

func (h *Host) routes() http.Handler {
	prefix, mux := h.config.Prefix, http.NewServeMux()
	mux.Handle(prefix+join.Path, h)
	mux.Handle(prefix+healthPath, h)
	if h.config.Handler != nil {
		mux.Handle(prefix+"/", http.StripPrefix(prefix, h.config.Handler))
	}
	return mux
}

type health struct {
	Status     string `json:"status"`
	Clients    int    `json:"clients"`
	MaxClients int    `json:"maxClients"`
}

func (h *Host) serveHealth(w http.ResponseWriter) {
	status, report := http.StatusServiceUnavailable, health{Clients: h.Clients(), MaxClients: h.udp.MaxClients()}
	switch lastTick := h.lastTick.Load(); {
	case h.Draining() || h.open.Err() != nil:
		report.Status = "draining"
	case lastTick != nil && time.Since(*lastTick) > stalledAfter:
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
