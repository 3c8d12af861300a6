package connect_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/afterimage/afterimage/connect"
)

func TestOddRepliesAreExplained(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{404, "no such page", "404 Not Found"},
		{307, "", "307 Temporary Redirect"},
		{200, "<html>", "not from a join route"},
		{200, `{"welcome":{}}`, "neither udp nor websocket"},
		{200, `{"welcome":{},"udp":{"token":"AAAA"}}`, "3 bytes"},
		{200, strings.Repeat(" ", 2<<20), "exceeds"},
	} {
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}))
		_, _, err := connect.Dialer{}.Open(t.Context(), web.URL, []byte("{}"))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		web.Close()
	}
}

func TestAURLNeedsItsScheme(t *testing.T) {
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	_, _, err := connect.Dialer{}.Open(t.Context(), web.Listener.Addr().String(), []byte("{}"))
	if err == nil || !strings.Contains(err.Error(), "such as http://") {
		t.Errorf("got %v", err)
	}
}
