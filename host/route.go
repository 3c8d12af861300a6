package host

import (
	"context"
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/afterimage/afterimage/internal/join"
)

// exchangeTimeout limits reading a join request's body, and writing the reply.
const exchangeTimeout = 30 * time.Second

// ServeHTTP is the join route. It answers a client's hello with the server's welcome and a token, or with a reason,
// and it is where WebSockets open. At a path that ends in "/health" it is the health route instead.
func (h *Host) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	deadline, controller := time.Now().Add(exchangeTimeout), http.NewResponseController(w)
	_, _ = controller.SetReadDeadline(deadline), controller.SetWriteDeadline(deadline) // an upgrade lifts them
	if strings.HasSuffix(r.URL.Path, healthPath) {
		h.serveHealth(w)
		return
	}
	from := h.config.identify(r)
	if err := h.route(w, r, from); err != nil {
		refused := &refusal{http.StatusInternalServerError, err.Error()}
		if errors.As(err, &refused) {
			h.config.Logger.Debug("join refused", "from", from.addr, "status", refused.status, "reason", err)
		} else {
			h.config.Logger.Error("join failed", "from", from.addr, "error", err)
		}
		writeJSON(w, refused.status, join.Refusal{Reason: refused.reason})
	}
}

func (h *Host) route(w http.ResponseWriter, r *http.Request, from caller) error {
	if !h.config.allowsOrigin(r, from) {
		return refusef(http.StatusForbidden,
			"pages from %.100q may not join: see Config.Origins", r.Header.Get("Origin"))
	}
	h.config.allowCrossOrigin(w.Header(), r)
	switch {
	case r.Method == http.MethodOptions:
		w.WriteHeader(http.StatusNoContent)
		return nil
	case !from.secure && !from.local() && !h.config.AllowPlaintext:
		return refusef(http.StatusForbidden, "other computers must join by https, unless AllowPlaintext is set")
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		return h.serveWebSocket(w, r, from)
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", "POST, OPTIONS")
		return refusef(http.StatusMethodNotAllowed, "this is the join route of an Afterimage server; it takes POST")
	default:
		return h.serveJoin(w, r, from)
	}
}

// allowCrossOrigin adds the CORS headers for a page that may join. Cookies are for the sites that are listed by name.
func (c *Config) allowCrossOrigin(header http.Header, r *http.Request) {
	header.Add("Vary", "Origin")
	origin := r.Header.Get("Origin")
	if origin == "" {
		return
	}
	header.Set("Access-Control-Allow-Origin", origin)
	if c.names(origin) {
		header.Set("Access-Control-Allow-Credentials", "true")
	}
	if r.Method == http.MethodOptions {
		header.Set("Access-Control-Allow-Methods", http.MethodPost)
		header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
		header.Set("Access-Control-Max-Age", "600")
	}
}

// serveJoin checks what is cheap first, so that a refusal costs little.
func (h *Host) serveJoin(w http.ResponseWriter, r *http.Request, from caller) error {
	if err := h.joins.allow(from.addr); err != nil {
		return err
	}
	settle, err := h.handshakes.take(from.addr)
	if err != nil {
		return err
	}
	defer settle()
	hello, err := readHello(w, r)
	if err != nil {
		return err
	}
	reply, err := h.admit(r, from, hello)
	if err != nil {
		return err
	}
	writeJSON(w, http.StatusOK, reply)
	return nil
}

func readHello(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	// A web page cannot post JSON to another origin unasked, so demanding it keeps pages away from a local server.
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != join.ContentType {
		return nil, refusef(http.StatusUnsupportedMediaType, "the Content-Type must be %s", join.ContentType)
	}
	var request join.Request
	var tooLarge *http.MaxBytesError
	switch err := json.NewDecoder(http.MaxBytesReader(w, r.Body, join.MaxBody)).Decode(&request); {
	case errors.As(err, &tooLarge):
		return nil, refusef(http.StatusRequestEntityTooLarge, "the request exceeds %d bytes", tooLarge.Limit)
	case err != nil:
		return nil, refusef(http.StatusBadRequest, "the request is not a JSON object: %v", err)
	case request.Hello == nil:
		return nil, refusef(http.StatusBadRequest, `the request has no "hello"`)
	}
	return request.Hello, nil
}

// admit authenticates before it greets, because a greeting's error describes the schema.
func (h *Host) admit(r *http.Request, from caller, hello []byte) (*join.Reply, error) {
	session := sessionOf(hello)
	data, err := h.authenticate(r, from, session != nil)
	if err != nil {
		return nil, refusef(http.StatusForbidden, "%v", err)
	}
	welcome, err := h.server.Greet(hello)
	if err != nil {
		return nil, refusef(http.StatusConflict, "%v", err)
	}
	if session != nil {
		data = resumption(session)
	}
	reserved, err := h.reserve(from, r.Header.Get("Origin"), data)
	if err != nil {
		return nil, err
	}
	reply, err := h.offer(r, reserved)
	if err != nil {
		h.seats.cancel(reserved)
		return nil, err
	}
	reply.Welcome = welcome
	h.config.Logger.Debug("token issued", "client", reserved.clientID, "from", from.addr)
	return reply, nil
}

// reserve looks for a drain only once it holds the seat, which a drain that begins later waits for.
// Players whom a drain lets finish may still resume.
func (h *Host) reserve(from caller, origin string, data any) (*seat, error) {
	reserved, err := h.seats.reserve(from.addr, origin, data)
	if _, resuming := data.(resumption); h.open.Err() == nil && (resuming || !h.Draining()) {
		return reserved, err
	}
	if err == nil {
		h.seats.cancel(reserved)
	}
	return nil, refusef(http.StatusServiceUnavailable, "%v", errShutdown)
}

// resumingKey finds, in the context of the request that Authenticate is given, whether it can only resume a session.
type resumingKey struct{}

func (h *Host) authenticate(r *http.Request, from caller, resuming bool) (data any, err error) {
	if h.config.Authenticate == nil {
		return nil, nil
	}
	r = r.WithContext(context.WithValue(r.Context(), resumingKey{}, resuming))
	if from.proxied {
		r.RemoteAddr = netip.AddrPortFrom(from.addr, 0).String()
	}
	return h.config.Authenticate(r)
}
