package host

import (
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/join"
)

// exchangeTimeout limits reading a join request's body, and writing the reply.
const exchangeTimeout = 30 * time.Second

// ServeHTTP is the join route. It answers a client's hello with the server's welcome and a token, or with a reason,
// and it is where WebSockets open. At a path that ends in "/health" it is the health route instead.
func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	deadline, controller := time.Now().Add(exchangeTimeout), http.NewResponseController(w)
	_, _ = controller.SetReadDeadline(deadline), controller.SetWriteDeadline(deadline) // an upgrade lifts them
	if strings.HasSuffix(r.URL.Path, healthPath) {
		e.serveHealth(w)
		return
	}
	from := e.config.identify(r)
	if err := e.route(w, r, from); err != nil {
		refused := &rooms.Refusal{Status: http.StatusInternalServerError, Reason: err.Error()}
		if errors.As(err, &refused) {
			e.config.Logger.Debug("join refused", "from", from.addr, "status", refused.Status, "reason", err)
		} else {
			e.config.Logger.Error("join failed", "from", from.addr, "error", err)
		}
		writeJSON(w, refused.Status, join.Refusal{Reason: refused.Reason})
	}
}

func (e *endpoint) route(w http.ResponseWriter, r *http.Request, from caller) error {
	upgrade := strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
	// A page that another server of the fleet let in has a token, which is good for that page's origin alone.
	expected := upgrade && e.seats.expects(r.Header.Get("Origin"))
	if !expected && !e.config.allowsOrigin(r, from) {
		return rooms.Refusef(http.StatusForbidden,
			"pages from %.100q may not join: see Config.Origins", r.Header.Get("Origin"))
	}
	e.config.allowCrossOrigin(w.Header(), r)
	switch {
	case r.Method == http.MethodOptions:
		w.WriteHeader(http.StatusNoContent)
		return nil
	case !from.secure && !from.local() && !e.config.AllowPlaintext:
		return rooms.Refusef(http.StatusForbidden, "other computers must join by https, unless AllowPlaintext is set")
	case upgrade:
		return e.serveWebSocket(w, r, from)
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", "POST, OPTIONS")
		return rooms.Refusef(http.StatusMethodNotAllowed,
			"this is the join route of an Afterimage server; it takes POST")
	default:
		return e.serveJoin(w, r, from)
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
	if c.namesOrigin(origin) {
		header.Set("Access-Control-Allow-Credentials", "true")
	}
	if r.Method == http.MethodOptions {
		header.Set("Access-Control-Allow-Methods", http.MethodPost)
		header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
		header.Set("Access-Control-Max-Age", "600")
	}
}

// serveJoin checks what is cheap first, so that a refusal costs little.
func (e *endpoint) serveJoin(w http.ResponseWriter, r *http.Request, from caller) error {
	done, err := e.beginJoin(from.addr)
	if err != nil {
		return err
	}
	defer done()
	hello, err := readHello(w, r)
	if err != nil {
		return err
	}
	reply, err := e.backend.admit(r.Context(), newRequest(r, from, hello))
	if err != nil {
		return err
	}
	writeJSON(w, http.StatusOK, reply)
	return nil
}

func readHello(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	// A web page cannot post JSON to another origin unasked, so demanding it keeps pages away from a local server.
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != join.ContentType {
		return nil, rooms.Refusef(http.StatusUnsupportedMediaType, "the Content-Type must be %s", join.ContentType)
	}
	var request join.Request
	var tooLarge *http.MaxBytesError
	switch err := json.NewDecoder(http.MaxBytesReader(w, r.Body, join.MaxBody)).Decode(&request); {
	case errors.As(err, &tooLarge):
		return nil, rooms.Refusef(http.StatusRequestEntityTooLarge, "the request exceeds %d bytes", tooLarge.Limit)
	case err != nil:
		return nil, rooms.Refusef(http.StatusBadRequest, "the request is not a JSON object: %v", err)
	case request.Hello == nil:
		return nil, rooms.Refusef(http.StatusBadRequest, `the request has no "hello"`)
	}
	return request.Hello, nil
}
