package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net"
	"net/http"
	"net/netip"

	"github.com/afterimage/afterimage/internal/join"
)

// ServeHTTP is the join route. It answers a client's hello with the server's welcome and a token, or with a reason.
func (h *Host) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, join.MaxBody)
	status, message := h.answer(r)
	body, err := join.Marshal(message)
	if err != nil {
		http.Error(w, "the server's welcome is not JSON", http.StatusInternalServerError)
		return
	}
	if status == http.StatusMethodNotAllowed {
		w.Header().Set("Allow", http.MethodPost)
	}
	w.Header().Set("Content-Type", join.ContentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(body) // if the client has gone, its reservation expires
}

func (h *Host) answer(r *http.Request) (status int, message any) {
	// A web page cannot post JSON to another origin unasked, so demanding it keeps pages away from a local server.
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	switch {
	case r.Method != http.MethodPost:
		return refuse(http.StatusMethodNotAllowed, "this is the join route of an Afterimage server; it takes POST")
	case r.TLS == nil && !h.config.AllowPlaintext && !isLoopback(r.RemoteAddr):
		return refuse(http.StatusForbidden, "other computers must join by https, unless AllowPlaintext is set")
	case mediaType != join.ContentType:
		return refuse(http.StatusUnsupportedMediaType, "the Content-Type must be "+join.ContentType)
	}
	var request join.Request
	var tooLarge *http.MaxBytesError
	switch err := json.NewDecoder(r.Body).Decode(&request); {
	case errors.As(err, &tooLarge):
		return refuse(http.StatusRequestEntityTooLarge, fmt.Sprintf("the request exceeds %d bytes", tooLarge.Limit))
	case err != nil:
		return refuse(http.StatusBadRequest, "the request is not a JSON object: "+err.Error())
	case request.Hello == nil:
		return refuse(http.StatusBadRequest, `the request has no "hello"`)
	}
	return h.admit(r, request.Hello)
}

// admit authenticates before it greets, because a greeting's error describes the schema.
func (h *Host) admit(r *http.Request, hello []byte) (status int, message any) {
	data, err := h.authenticate(r)
	if err != nil {
		return refuse(http.StatusForbidden, err.Error())
	}
	welcome, err := h.server.Greet(hello)
	if err != nil {
		return refuse(http.StatusConflict, err.Error())
	}
	if h.open.Err() != nil {
		return refuse(http.StatusServiceUnavailable, shutdownReason)
	}
	if session := sessionOf(hello); session != nil {
		data = resumption(session)
	}
	clientID, ok := h.seats.reserve(data)
	if !ok {
		return refuse(http.StatusServiceUnavailable, fmt.Sprintf("the server is full (limit %d)", h.udp.MaxClients()))
	}
	token, err := h.udp.Token(clientID, h.config.advertised(h.udp.Addr(), r)...)
	if err != nil {
		h.seats.cancel(clientID)
		return refuse(http.StatusInternalServerError, "the server needs PublicAddrs: "+err.Error())
	}
	return http.StatusOK, join.Reply{Welcome: welcome, UDP: &join.UDP{Token: token}}
}

func (h *Host) authenticate(r *http.Request) (data any, err error) {
	if h.config.Authenticate == nil {
		return nil, nil
	}
	return h.config.Authenticate(r)
}

// advertised returns the UDP addresses to put in the token that answers r.
func (c *Config) advertised(bound netip.AddrPort, r *http.Request) []netip.AddrPort {
	if len(c.PublicAddrs) > 0 {
		return c.PublicAddrs
	}
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && bound.Addr().IsUnspecified() {
		bound = netip.AddrPortFrom(local.AddrPort().Addr(), bound.Port())
	}
	return []netip.AddrPort{bound}
}

func isLoopback(remoteAddr string) bool {
	addr, err := netip.ParseAddrPort(remoteAddr)
	return err == nil && addr.Addr().IsLoopback()
}

func refuse(status int, reason string) (int, any) { return status, join.Refusal{Reason: reason} }
