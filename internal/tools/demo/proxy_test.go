package demo

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/afterimage/afterimage/internal/transport/join"
)

func TestARegionWithNoServerSaysSoInTheFormThatEachCallerShows(t *testing.T) {
	routes := (&proxy{regions: make([]regionState, 3)}).routes()
	ask := func(method, path string) string {
		w := httptest.NewRecorder()
		routes.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), method, path, nil))
		if w.Code != http.StatusServiceUnavailable {
			t.Errorf("%s has the status %d", path, w.Code)
		}
		return w.Body.String()
	}
	const want = "that part of the world is between servers; try again shortly"
	if got := ask(http.MethodGet, "/regions/1/inspect?part=reading"); got != want+"\n" {
		t.Errorf("the inspector would show %q", got)
	}
	var refusal join.Refusal
	if err := json.Unmarshal([]byte(ask(http.MethodPost, join.Path)), &refusal); err != nil || refusal.Reason != want {
		t.Errorf("a client would show %q, %v", refusal.Reason, err)
	}
}
