package cluster_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/quic-go/webtransport-go"

	"github.com/afterimage/afterimage/cluster"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/transport"
)

func TestAJoinAtAnyServerLeadsToTheRoom(t *testing.T) {
	f := newTestFleet(t, longLease)
	members := f.start(3, host.Config{})
	joinRoom(t, members[0].URL(), "red").wantSign("red", "a")
	for _, m := range members {
		for _, kind := range []transport.Kind{transport.UDP, transport.WebSocket} {
			v, err := tryJoin(t, connect.Dialer{Transport: kind}, m.URL(), "red")
			if err != nil {
				t.Fatal(err)
			}
			v.wantSign("red", "a")
		}
	}
	if members[0].Clients() != 7 || f.openings("red") != 1 {
		t.Errorf("the holder has %d clients, and the room opened %d times", members[0].Clients(), f.openings("red"))
	}
	wantRefusal(t, refusalAt(t, members[0].URL(), "forbidden"), http.StatusNotFound, "there is no such map")
	wantRefusal(t, refusalAt(t, members[0].URL(), "a.b"), http.StatusBadRequest, "not a room's name")
}

func TestJoinsThatRaceMakeOneRoomAndSpendEachTicketOnce(t *testing.T) {
	f := newTestFleet(t, longLease)
	var tickets sync.Map
	members := f.start(3, host.Config{Authenticate: func(r *http.Request) (any, error) {
		if _, spent := tickets.LoadOrStore(r.Header.Get("Ticket"), true); spent {
			return nil, fmt.Errorf("ticket %s is spent", r.Header.Get("Ticket"))
		}
		return nil, nil
	}})
	for round := range 20 {
		room := fmt.Sprint("room", round)
		var joins sync.WaitGroup
		for i := range 6 {
			joins.Go(func() {
				dialer := connect.Dialer{Header: http.Header{"Ticket": {fmt.Sprint(round, "-", i)}}}
				if _, err := tryJoin(t, dialer, members[i%3].URL(), room); err != nil {
					t.Error(err)
				}
			})
		}
		if joins.Wait(); f.openings(room) != 1 {
			t.Errorf("%s opened %d times", room, f.openings(room))
		}
	}
}

func TestNewRoomsGoToTheLeastLoaded(t *testing.T) {
	f := newTestFleet(t, 3*shortLease)
	members := f.start(3, host.Config{})
	for range 12 {
		joinRoom(t, members[0].URL(), "crowded")
	}
	crowded := cluster.MemberInfo{ID: members[0].ID(), URL: members[0].URL(), Clients: 12, MaxClients: 4096, Rooms: 1}
	waitUntil(t, "the load is known", func() bool { return slices.Contains(members[1].Servers(), crowded) })
	for i := range 6 {
		joinRoom(t, members[1].URL(), fmt.Sprint("room", i))
	}
	if a, b, c := members[0].Names(), members[1].Names(), members[2].Names(); len(a) != 1 || min(len(b), len(c)) < 2 {
		t.Errorf("the servers have %v, %v and %v", a, b, c)
	}
}

// The lease is so long that the others go by reports from before each server drained or filled up.
func TestDrainingAndFullServersTakeNoRooms(t *testing.T) {
	f := newTestFleet(t, longLease)
	members := f.start(3, host.Config{MaxRooms: 2})
	stayer := joinRoom(t, members[0].URL(), "old")
	ended, end := context.WithCancel(t.Context())
	end()
	_, _ = members[0].Drain(ended), members[1].Drain(ended)
	for _, m := range members[:2] {
		joinRoom(t, m.URL(), m.ID()).wantSign(m.ID(), "c")
	}
	for _, m := range members {
		wantRefusal(t, refusalAt(t, m.URL(), "extra"), http.StatusServiceUnavailable, "no server can open the room")
		wantRefusal(t, refusalAt(t, m.URL(), "old"), http.StatusServiceUnavailable, "shutting down")
	}
	stayer.wantSign("old", "a")
	// A session can be resumed only once the server has its secret, which goes with the client's first packets.
	waitUntil(t, "the stayer can resume", func() bool {
		stayer.read()
		return resume(t, members[2].URL(), "old", stayer) == nil
	})
}

func resume(t *testing.T, url, room string, v testPlayer) error {
	conn, _, err := connect.Dialer{}.Open(t.Context(), url+"?room="+room, v.Hello())
	if err == nil {
		conn.Close()
	}
	return err
}

func TestClosedRoomsAndServersLeaveNothingBehind(t *testing.T) {
	f := newTestFleet(t, longLease)
	members := f.start(2, host.Config{})
	player := joinRoom(t, members[0].URL(), "red")
	player.wantSign("red", "a")
	members[0].Close()
	player.wantEnd("shutting down")
	wantRefusal(t, resume(t, members[1].URL(), "red", player), http.StatusConflict, "the room has closed")
	next := joinRoom(t, members[1].URL(), "red")
	next.wantSign("red", "b")
	next.Close()
	wantRefusal(t, refusalAt(t, members[1].URL(), "forbidden"), http.StatusNotFound, "")
	survivor := []string{"server." + members[1].ID()}
	waitUntil(t, "one key is left", func() bool { return slices.Equal(f.keys(), survivor) })
	if f.openings("red") != 2 {
		t.Errorf("the room opened %d times", f.openings("red"))
	}
}

func TestFleetsWithOtherNamesKeepApart(t *testing.T) {
	f := newTestFleet(t, longLease)
	live := f.add("live", host.Config{})
	f.config.Name = "staging"
	staging := f.add("staging", host.Config{})
	joinRoom(t, live.URL(), "red").wantSign("red", "live")
	joinRoom(t, staging.URL(), "red").wantSign("red", "staging")
}

// post joins without connecting. headers are names and values in turn.
func post(t *testing.T, url string, headers ...string) (reply join.Reply, refusal string) {
	t.Helper()
	r, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(joinBody(signGame)))
	r.Header.Set("Content-Type", join.ContentType)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK || json.Unmarshal(body, &reply) != nil {
		refusal = fmt.Sprint(response.StatusCode, " ", string(body))
	}
	return reply, refusal
}

var localProxy = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}

func TestTheHolderAuthenticatesAndLimitsThePlayerNotTheEntry(t *testing.T) {
	f := newTestFleet(t, longLease)
	holder := f.add("holder", host.Config{MaxClientsPerAddr: 1, Authenticate: func(r *http.Request) (any, error) {
		switch cookie, _ := r.Cookie("mood"); {
		case cookie == nil:
			return nil, nil
		case cookie.Value == "angry":
			panic("broken")
		default:
			return nil, errors.New(strings.Join([]string{cookie.Value, r.RemoteAddr, r.Host, r.URL.String()}, " "))
		}
	}})
	joinRoom(t, holder.URL(), "red")
	entry := f.add("entry", host.Config{TrustedProxies: localProxy, AllowPlaintext: true})
	for _, c := range []struct{ from, cookie, want string }{
		{"192.0.2.1", "mood=calm", `403 {"error":"calm 192.0.2.1:0 game.example /join?room=red&team=2"}`},
		{"192.0.2.1", "mood=angry", `500 {"error":"the join failed because of a fault in the server"}`},
		{"192.0.2.1", "", ""},
		{"192.0.2.1", "", `429 {"error":"too many clients from your address (limit 1)"}`},
		{"192.0.2.2", "", ""},
	} {
		_, got := post(t, entry.URL()+"/join?room=red&team=2",
			"X-Forwarded-For", c.from, "Cookie", c.cookie, "Host", "game.example")
		if strings.TrimSpace(got) != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestAPageOfOneServerCanConnectToAnother(t *testing.T) {
	f := newTestFleet(t, longLease)
	holder := f.add("holder", host.Config{Prefix: "/arena"})
	joinRoom(t, holder.URL(), "red")
	entry := f.add("entry", host.Config{TrustedProxies: localProxy})
	const page, stranger = "https://entry.example", "https://stranger.example"

	overWebSocket := func(reply join.Reply, origin string) error {
		options := &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {origin}}}
		socket, _, err := websocket.Dial(t.Context(), reply.WebSocket.URL, options) //nolint:bodyclose // the socket
		if err != nil {
			return err
		}
		defer socket.CloseNow() //nolint:errcheck // nothing follows
		_ = socket.Write(t.Context(), websocket.MessageText, []byte(reply.Token))
		_, answer, err := socket.Read(t.Context())
		return errors.Join(err, join.ReadAnswer(answer))
	}
	overWebTransport := func(reply join.Reply, origin string) error {
		client := &webtransport.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
		defer client.Close()
		header := http.Header{"Origin": {origin}}
		_, session, err := client.Dial(t.Context(), reply.WebTransport.URL, header) //nolint:bodyclose // the session
		if err != nil {
			return err
		}
		stream, err := session.OpenStream()
		if err != nil {
			return err
		}
		_, _ = io.WriteString(stream, reply.Token)
		stream.Close()
		answer, err := io.ReadAll(stream)
		return errors.Join(err, join.ReadAnswer(answer))
	}
	for _, present := range []func(join.Reply, string) error{overWebSocket, overWebTransport} {
		reply, refusal := post(t, entry.URL()+"/join?room=red",
			"Origin", page, "Host", "entry.example", "X-Forwarded-Proto", "https")
		if refusal != "" || reply.WebSocket.URL != "ws"+strings.TrimPrefix(holder.URL(), "http")+"/join" {
			t.Fatalf("got %s %+v", refusal, reply.WebSocket)
		}
		if foreign, own := present(reply, stranger), present(reply, page); foreign == nil || own != nil {
			t.Errorf("another site got %v, and the page itself %v", foreign, own)
		}
		if err := overWebSocket(reply, page); err == nil || !strings.Contains(err.Error(), "403") {
			t.Errorf("with no token left, the page got %v", err)
		}
	}
}

func TestAJoinThatIsTooLargeForNATSSaysSo(t *testing.T) {
	t.Parallel()
	small, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true,
		MaxPayload: 2500, // more than a plain request, and less than a reply
	})
	if err != nil {
		t.Fatal(err)
	}
	small.Start()
	t.Cleanup(small.Shutdown)
	small.ReadyForConnections(time.Minute)
	f := &testFleet{t: t, opened: map[string]int{}, config: cluster.Config{NATS: small.ClientURL(), Lease: longLease}}
	members := f.start(2, host.Config{})
	joinRoom(t, members[0].URL(), "red")
	for _, padding := range []string{"", strings.Repeat("x", 3000)} {
		_, err := tryJoin(t, connect.Dialer{Header: http.Header{"Padding": {padding}}}, members[1].URL(), "red")
		wantRefusal(t, err, http.StatusRequestEntityTooLarge, "max_payload")
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	f := newTestFleet(t, longLease)
	open := func(name string) (host.Room, error) { return openSignRoom("", name) }
	url := f.nats.URL()
	for want, config := range map[string]cluster.Config{
		"Config.Name":          {NATS: url, Name: "a.b"},
		"Config.Lease":         {NATS: url, Lease: time.Millisecond},
		"Config.Replicas is 9": {NATS: url, Replicas: 9},
		"embedded NATS is one": {Replicas: 3},
		"non-clustered":        {NATS: url, Replicas: 3, Name: "three"},
		"Config.URL":           {NATS: url, URL: "game.example:7777"},
	} {
		_, err := cluster.Listen(open, host.Config{Addr: "127.0.0.1:0"}, config)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	_, err := cluster.Listen(open, host.Config{Addr: "127.0.0.1:0", OwnHTTP: true}, f.config)
	if err == nil || !strings.Contains(err.Error(), "cannot tell its own URL") {
		t.Errorf("with OwnHTTP: %v", err)
	}
}
