package host_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/transport"
)

var localProxy = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}

func admitByAddr(r *http.Request) (any, error) { return r.RemoteAddr, nil }

func get(url string) string {
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(url)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	return fmt.Sprint(response.StatusCode, " ", string(must(io.ReadAll(response.Body))))
}

func TestWebSocketBehindATLSProxy(t *testing.T) {
	h, server := listen(t, host.Config{Prefix: "/arena", TrustedProxies: localProxy, Authenticate: admitByAddr})
	proxy := httptest.NewUnstartedServer(http.StripPrefix("/eu", &httputil.ReverseProxy{
		Transport: &http.Transport{DisableKeepAlives: true},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(must(url.Parse(h.URL())))
			r.SetXForwarded()
			r.Out.Header.Set("X-Forwarded-For", "192.0.2.7")
		},
	}))
	proxy.EnableHTTP2 = true
	proxy.StartTLS()
	defer proxy.Close()
	conn := open(t, connect.Dialer{HTTPClient: proxy.Client(), Transport: transport.WebSocket}, proxy.URL+"/eu", "{}")
	joined := <-server.joined
	mentions(t, joined.data, "192.0.2.7")
	largest := strings.Repeat("x", transport.MaxPayload)
	conn.Send([]byte(largest))
	expect(t, joined.conn, largest, nil)
	joined.conn.Send([]byte("goodbye"))
	h.Close()
	expect(t, conn, "goodbye", nil)
	expect(t, conn, "", transport.ErrDisconnected)
}

func TestARemappedUDPPort(t *testing.T) {
	for _, kind := range []transport.Kind{transport.UDP, transport.WebTransport} {
		router, public := loopbackSocket(t)
		h, server := listen(t, host.Config{PublicAddrs: public})
		go func() {
			var player netip.AddrPort
			for buffer := make([]byte, 2000); ; {
				n, from, err := router.ReadFromUDPAddrPort(buffer)
				if err != nil {
					return
				}
				to := player
				if from != h.UDPAddr() {
					player, to = from, h.UDPAddr()
				}
				_, _ = router.WriteToUDPAddrPort(buffer[:n], to)
			}
		}()
		if reply := replyOf(t, h); kind == transport.UDP {
			conn := open(t, connect.Dialer{Transport: kind}, h.URL(), "{}")
			(<-server.joined).conn.Send([]byte("hi"))
			expect(t, conn, "hi", nil)
		} else if err := overWebTransport(t, anyCertificate, reply.WebTransport.URL, reply.Token, ""); err != nil {
			t.Error(err)
		} else {
			mentions(t, reply.WebTransport.URL, public[0].String())
		}
	}
}

func TestTheGamesHandlerSharesThePrefix(t *testing.T) {
	pages := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "page ", r.URL.Path) })
	h, _ := listen(t, host.Config{Prefix: "/arena/", Handler: pages, MaxClients: 7})
	open(t, connect.Dialer{}, h.URL(), "{}")
	mentions(t, get(h.URL()), "200 page /")
	mentions(t, get(h.URL()+"/inspect/map"), "200 page /inspect/map")
	mentions(t, get(h.URL()+"/health"), `200 {"status":"ok","clients":1,"maxClients":7}`)
	mentions(t, get(strings.TrimSuffix(h.URL(), "/arena")+"/join"), "404")
}

func TestDrainLetsPlayersFinish(t *testing.T) {
	h, server := listen(t, host.Config{DrainTimeout: time.Hour})
	open(t, connect.Dialer{}, h.URL(), "{}")
	joined := <-server.joined
	ctx, terminate := context.WithCancel(t.Context())
	terminate()
	ticks := 0
	err := h.Run(ctx, func(*afterimage.Step) {
		if !h.Draining() {
			return
		}
		if ticks++; ticks == 5 {
			expectRefusal(t, h.URL(), "{}", connect.RefusedError{Status: 503, Reason: "the server is shutting down"})
			mentions(t, get(h.URL()+"/health"), `503 {"status":"draining","clients":1`)
			open(t, connect.Dialer{}, h.URL(), `{"resume":"AAAA"}`)
			joined.conn.Close()
		}
	})
	if err != nil || ticks < 5 {
		t.Errorf("%v after %d ticks", err, ticks)
	}
}

func TestDrainEndsWithAReasonWhenTimeIsUp(t *testing.T) {
	h, server := listen(t, host.Config{DrainTimeout: 50 * time.Millisecond})
	conn := open(t, connect.Dialer{Transport: transport.WebSocket}, h.URL(), "{}")
	server.joined <- <-server.joined
	ctx, terminate := context.WithCancel(t.Context())
	terminate()
	if err := h.Run(ctx, func(*afterimage.Step) {}); err != nil {
		t.Error(err)
	}
	expect(t, conn, "the server is shutting down", nil)
}

func TestOriginsAndCORS(t *testing.T) {
	const local, remote, listed = "127.0.0.1", "192.0.2.1", "https://play.example"
	h, _ := listen(t, host.Config{Origins: []string{listed}, AllowPlaintext: true})
	for _, c := range []struct {
		from, origin string
		allowed      bool
	}{
		{remote, listed, true},
		{remote, "http://game.example", true},
		{local, "http://localhost:5173", true},
		{local, "http://[::1]:5173", true},
		{remote, "http://localhost:5173", false},
		{remote, "https://play.example.net", false},
		{remote, "null", false},
		{local, "http://game.example", false}, // a name that was pointed at loopback
	} {
		for _, method := range []string{"OPTIONS", "POST"} {
			w := ask(h, method, c.from, "Origin", c.origin)
			shared := w.Header().Get("Access-Control-Allow-Origin") == c.origin
			cookies := w.Header().Get("Access-Control-Allow-Credentials") == "true"
			if (w.Code < 300) != c.allowed || shared != c.allowed || cookies != (c.origin == listed) {
				t.Errorf("%s %+v: %d %v", method, c, w.Code, w.Header())
			}
		}
	}
	mentions(t, ask(h, "GET", remote, "Origin", "null", "Upgrade", "websocket").Body.String(), "Config.Origins")
	preflight := ask(h, "OPTIONS", remote, "Origin", listed, "Access-Control-Request-Headers", "authorization")
	mentions(t, preflight.Header().Get("Access-Control-Allow-Headers"), "authorization")
}

func TestLimitsByAddressSeeThePlayer(t *testing.T) {
	h, _ := listen(t, host.Config{
		MaxClientsPerAddr: 1, MaxJoinsPerMinute: 3, TrustedProxies: localProxy, Authenticate: admitByAddr,
	})
	for _, c := range []struct{ from, forwardedFor, protocol, want string }{
		{"127.0.0.1", "192.0.2.1", "https", "welcome"},
		{"127.0.0.1", "192.0.2.2", "https", "welcome"},
		{"127.0.0.1", "192.0.2.99, 192.0.2.1", "https", "too many clients from your address (limit 1)"},
		{"127.0.0.1", "192.0.2.1:80, 127.0.0.1", "https", "too many clients"},
		{"127.0.0.1", "::ffff:192.0.2.1", "https", "too many joins from your address (limit 3 a minute)"},
		{"127.0.0.1", "2001:db8::1", "https", "welcome"},
		{"127.0.0.1", "2001:db8::2", "https", "too many clients"},
		{"127.0.0.1", "192.0.2.3", "http", "must join by https"},
		{"192.0.2.4", "127.0.0.1", "https", "must join by https"},
	} {
		w := ask(h, "POST", c.from, "X-Forwarded-For", c.forwardedFor, "X-Forwarded-Proto", c.protocol)
		mentions(t, w.Body.String(), c.want)
	}
}

func TestHandshakesAreLimited(t *testing.T) {
	entered, release := make(chan bool, 2), make(chan bool)
	h, _ := listen(t, host.Config{MaxHandshakes: 1, Authenticate: func(*http.Request) (any, error) {
		entered <- true
		return <-release, nil
	}})
	first := make(chan string)
	go func() { first <- ask(h, "POST", "127.0.0.1").Body.String() }()
	<-entered
	mentions(t, ask(h, "POST", "127.0.0.1").Body.String(), "busy with handshakes (limit 1)")
	mentions(t, ask(h, "GET", "127.0.0.1", "Upgrade", "websocket").Body.String(), "busy with handshakes")
	mentions(t, overWebTransport(t, anyCertificate, "https://"+h.UDPAddr().String(), "", ""), "CONNECTION_REFUSED")
	close(release)
	mentions(t, <-first, "welcome")
	mentions(t, ask(h, "POST", "127.0.0.1").Body.String(), "welcome")
}

func TestAMatchmakersPassWorksOnceOnOneServerForAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		key := []byte(strings.Repeat("k", 32))
		matchmaker, server := must(host.NewPasses(key, "eu-1")), must(host.NewPasses(key, "eu-1"))
		try := func(pass string) string {
			header := http.Header{"Authorization": {"Bearer " + pass}}
			return fmt.Sprint(server.Authenticate(&http.Request{Header: header}))
		}
		good, slow := matchmaker.Issue("player 7"), matchmaker.Issue("player 8")
		mentions(t, try(good), "player 7<nil>")
		mentions(t, try(good), "has been used")
		mentions(t, try("x"+slow), "not from this server's matchmaker")
		mentions(t, try(must(host.NewPasses(append(key, 1), "eu-1")).Issue("")), "not from this server's matchmaker")
		mentions(t, try(must(host.NewPasses(key, "eu-2")).Issue("")), "for another server")
		time.Sleep(61 * time.Second)
		mentions(t, try(slow), "has expired")
		_, err := host.NewPasses(key[:31], "eu-1")
		mentions(t, err, "at least 32")
	})
}

func TestASpentPassStillResumes(t *testing.T) {
	passes := must(host.NewPasses(make([]byte, 32), "eu-1"))
	h, server := listen(t, host.Config{Authenticate: passes.Authenticate})
	dialer := connect.Dialer{Header: http.Header{"Authorization": {"Bearer " + passes.Issue("player 7")}}}
	open(t, dialer, h.URL(), "{}")
	mentions(t, (<-server.joined).data, "player 7")
	_, _, err := dialer.Open(t.Context(), h.URL(), []byte("{}"))
	mentions(t, err, "has been used")
	resumed := open(t, dialer, h.URL(), `{"resume":"AAAA"}`)
	expect(t, resumed, "", transport.ErrDisconnected) // with no session to resume, it is not a new player
}

func FuzzJoinRoute(f *testing.F) {
	f.Add(`{"hello":{"resume":"AAAA"}}`, "http://localhost:1", "192.0.2.1, [::1]:2", "Bearer a.b")
	f.Add(`{"hello":"old"}`, "", "", "")
	passes := must(host.NewPasses(make([]byte, 32), "fuzz"))
	h := must(host.Listen(fakeServer{}, host.Config{
		Addr: "127.0.0.1:0", OwnHTTP: true, TrustedProxies: localProxy, AllowPlaintext: true,
		Authenticate: func(r *http.Request) (any, error) {
			if _, err := passes.Authenticate(r); err == nil {
				panic("a pass that was never issued is accepted")
			}
			return nil, nil
		},
	}))
	defer h.Close()
	f.Fuzz(func(t *testing.T, body, origin, forwardedFor, pass string) {
		r, w := httptest.NewRequest(http.MethodPost, "/join", strings.NewReader(body)), httptest.NewRecorder()
		r.RemoteAddr = "127.0.0.1:1"
		r.Header = http.Header{
			"Content-Type": {"application/json"}, "Origin": {origin}, "X-Forwarded-For": {forwardedFor},
			"Authorization": {pass},
		}
		h.ServeHTTP(w, r)
		want := `{"error":"`
		if w.Code == http.StatusOK {
			want = `{"welcome":`
		}
		mentions(t, w.Body.String(), want)
	})
}
