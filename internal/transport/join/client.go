package join

import (
	"net/http"
	"time"
)

// Client makes join requests and opens WebSockets, unless the game brings its own. It follows no redirect, which could
// take the credentials, or bring the keys, over plain HTTP.
var Client = &http.Client{
	Transport:     Unpooled{},
	Timeout:       30 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Unpooled is http.DefaultTransport with no connection that outlives its request. Request.Close is not enough for that:
// net/http lets the dial of a cancelled request run on, and pools the connection.
type Unpooled struct{}

// RoundTrip implements http.RoundTripper.
func (Unpooled) RoundTrip(request *http.Request) (*http.Response, error) {
	shared, ok := http.DefaultTransport.(*http.Transport)
	if !ok {
		return http.DefaultTransport.RoundTrip(request) // the program's own, and so is its pool
	}
	own := shared.Clone()
	own.DisableKeepAlives = true
	// HTTP/2 would pool a late connection even so.
	own.Protocols, own.TLSNextProto = new(http.Protocols), nil
	own.Protocols.SetHTTP1(true)
	if own.TLSClientConfig != nil {
		own.TLSClientConfig.NextProtos = nil
	}
	defer own.CloseIdleConnections() // cancels a dial that nothing waits for
	return own.RoundTrip(request)
}
