package host

import (
	"cmp"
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

func (e *endpoint) serveHTTP(addr *net.TCPAddr) error {
	listener, err := net.Listen("tcp", addr.String())
	if err != nil {
		return err
	}
	e.url = e.config.url(listener.Addr().(*net.TCPAddr))
	listener = e.config.limitByAddress(listener)
	listener = netutil.LimitListener(listener, e.udp.MaxClients()+e.config.MaxHandshakes+spareSockets)
	if e.config.TLS != nil {
		listener = tls.NewListener(listener, e.config.TLS)
	}
	prefix, mux := e.config.Prefix, http.NewServeMux()
	mux.Handle(prefix+join.Path, e)
	mux.Handle(prefix+healthPath, e)
	if e.config.Handler != nil {
		mux.Handle(prefix+"/", http.StripPrefix(prefix, e.config.Handler))
	}
	e.web = &http.Server{ // with no limit on a whole exchange, as the game's handlers may stream
		Handler:           mux,
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       headerTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(e.config.Logger.Handler(), slog.LevelWarn),
	}
	e.acceptLoops.Go(func() {
		e.endAdmitting(fmt.Errorf("host: the join route failed: %w", e.web.Serve(listener))) // ignored after a Close
	})
	return nil
}

type health struct {
	Status       string `json:"status"`
	Reason       string `json:"reason,omitempty"`
	Clients      int    `json:"clients"`
	MaxClients   int    `json:"maxClients"`
	Rooms        *int   `json:"rooms,omitempty"`
	StalledRooms int    `json:"stalledRooms,omitempty"`
}

func (e *endpoint) serveHealth(w http.ResponseWriter) {
	status, report := http.StatusServiceUnavailable, health{Clients: e.Clients(), MaxClients: e.udp.MaxClients()}
	switch stalled := e.backend.checkHealth(&report); {
	case e.stopping():
		report.Status = "draining"
	case stalled:
		report.Status, report.Reason = "stalled", cmp.Or(report.Reason, fmt.Sprint("no tick has begun for ", stalledAfter))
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
