package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/internal/transport/udp"
	"github.com/afterimage/afterimage/lockstep"
	"github.com/afterimage/afterimage/transport"
)

type Sign struct {
	Room string
	Tick int32
}

var (
	signGame = afterimage.NewSchema("signs", 100)
	signs    = afterimage.Entities[Sign](signGame)
	pads     = lockstep.NewSchema[pad]("pads", 100)
)

// testRooms opens a relay for the name "duel", and otherwise a room with a sign. trouble runs at each named stage.
type testRooms struct {
	*host.Rooms
	t       *testing.T
	grace   time.Duration
	trouble func(room, stage string)
	welcome []byte // that came with the last token

	opened, closed, left atomic.Int32
	mu                   sync.Mutex
	log                  strings.Builder
}

func (h *testRooms) Write(line []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.log.Write(line)
}

func (h *testRooms) logged() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.log.String()
}

func (h *testRooms) listen(t *testing.T, config host.Config) *testRooms {
	if h.t = t; h.trouble == nil {
		h.trouble = func(string, string) {}
	}
	config.Addr, config.Logger = "127.0.0.1:0", slog.New(slog.NewTextHandler(h, nil))
	h.Rooms = must(host.ListenRooms(h.open, config))
	t.Cleanup(func() { h.Close() })
	return h
}

func (h *testRooms) open(name string) (host.Room, error) {
	if h.trouble(name, "open"); name == "cellar" {
		return host.Room{}, errors.New("the cellar is locked")
	}
	h.opened.Add(1)
	closed := func() {
		h.trouble(name, "closed")
		h.closed.Add(1)
	}
	if name == "duel" {
		relay, err := lockstep.NewRelay(pads, lockstep.RelayConfig{})
		return host.Room{Server: relay, Step: func(*afterimage.Step) { h.trouble(name, "step") }, Closed: closed}, err
	}
	server := must(afterimage.NewServer(signGame, afterimage.ServerConfig{ResumeGrace: h.grace}))
	table := signs.Table(server)
	table.Spawn(Sign{Room: name})
	afterimage.NewRule(table, func(s *Sign) int32 { return s.Tick }, func(string, int32) bool {
		h.trouble(name, "rule")
		return true
	})
	return host.Room{Server: server, Closed: closed, Step: func(*afterimage.Step) {
		h.trouble(name, "step")
		h.left.Add(int32(len(slices.Collect(server.Left()))))
		for _, s := range table.All() {
			s.Tick++
		}
	}}, nil
}

func (h *testRooms) at(room string) string { return h.URL() + "?room=" + room }

func (h *testRooms) enter(room string) *afterimage.Client {
	client := must(connect.Dial(h.t.Context(), h.at(room), signGame))
	h.t.Cleanup(func() { client.Close() })
	return client
}

func (h *testRooms) refusal(room, hello string) string {
	conn, _, err := connect.Dialer{}.Open(h.t.Context(), h.at(room), []byte(hello))
	if refused, ok := errors.AsType[*connect.RefusedError](err); ok {
		return fmt.Sprint(refused.Status, " ", refused.Reason)
	} else if err == nil {
		conn.Close()
	}
	return fmt.Sprint("not refused: ", err)
}

var signHello = string(must(afterimage.NewClient(signGame, afterimage.ClientConfig{})).Hello())

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// expectPlay waits until a client has seen its room tick for a while.
func expectPlay(t *testing.T, client *afterimage.Client, room string) {
	t.Helper()
	var first, latest Sign
	eventually(t, "the sign changes", func() bool {
		if err := client.Update(time.Now()); err != nil {
			t.Fatal(err)
		}
		for _, s := range signs.View(client).All() {
			if latest = *s; first.Tick == 0 {
				first = latest
			}
		}
		return latest.Tick > first.Tick+10
	})
	if latest.Room != room {
		t.Errorf("the client is in %q, not %q", latest.Room, room)
	}
}

func expectDisconnect(t *testing.T, client interface{ Update(time.Time) error }, reason string) {
	t.Helper()
	var err error
	eventually(t, "the client is sent away", func() bool {
		err = client.Update(time.Now())
		return err != nil
	})
	disconnect, ok := errors.AsType[*afterimage.DisconnectError](err)
	if !ok || !strings.Contains(disconnect.Reason, reason) {
		t.Errorf("got %v, want the reason %q", err, reason)
	}
}

func TestRoomsOpenOnDemandAndCloseWhenEmpty(t *testing.T) {
	t.Parallel()
	h := new(testRooms).listen(t, host.Config{})
	red, alsoRed, unnamed := h.enter("red"), h.enter("red"), h.enter("")
	blue := must(connect.Dialer{Transport: transport.WebSocket}.Dial(t.Context(), h.at("blue"), signGame))
	defer blue.Close()
	for client, room := range map[*afterimage.Client]string{red: "red", alsoRed: "red", blue: "blue", unnamed: ""} {
		expectPlay(t, client, room)
	}
	mentions(t, get(h.URL()+"/health"), `200 {"status":"ok","clients":4,"maxClients":4096,"rooms":3}`)
	red.Close()
	blue.Close()
	eventually(t, "blue closes", func() bool { return slices.Equal(h.Names(), []string{"", "red"}) })
	expectPlay(t, alsoRed, "red")

	h.End("red", "the match is over")
	expectDisconnect(t, alsoRed, "the match is over")
	expectPlay(t, h.enter("red"), "red")
	if h.opened.Load() != 4 || h.closed.Load() != 2 || h.left.Load() != 3 {
		t.Errorf("%d rooms opened, %d closed, and %d peers left", h.opened.Load(), h.closed.Load(), h.left.Load())
	}
}

func TestRefusedJoinsLeaveNoRoom(t *testing.T) {
	t.Parallel()
	h := new(testRooms).listen(t, host.Config{MaxRooms: 2, MaxClients: 3, Authenticate: func(r *http.Request) (any, error) {
		if r.URL.Query().Get("room") == "suite" {
			return nil, errors.New("members only")
		}
		return nil, nil
	}})
	mentions(t, h.refusal("suite", signHello), "403 members only")
	mentions(t, h.refusal("red", `{"resume":"AAAA"}`), "409 the room has closed")
	mentions(t, h.refusal("cellar", signHello), "404 the cellar is locked")
	for _, name := range []string{"../etc", "a b", "a%0A", "%C3%A9", strings.Repeat("x", 65)} {
		mentions(t, h.refusal(name, signHello), "is not a room's name")
	}
	if h.opened.Load() != 0 {
		t.Errorf("%d rooms opened", h.opened.Load())
	}
	mentions(t, h.refusal("red", `{}`), "409 ")
	eventually(t, "no room is left", func() bool { return len(h.Names()) == 0 })

	h.enter(strings.Repeat("x", 64))
	h.enter("red")
	mentions(t, h.refusal("third", signHello), "503 the server has too many rooms (limit 2)")
	h.enter("red")
}

func TestAFullServerOpensNoRoom(t *testing.T) {
	t.Parallel()
	h := new(testRooms).listen(t, host.Config{MaxClients: 1})
	h.enter("red")
	if mentions(t, h.refusal("blue", signHello), "503 the server is full"); h.opened.Load() != 1 {
		t.Errorf("%d rooms opened", h.opened.Load())
	}
}

// token joins a room without connecting.
func (h *testRooms) token(room string) []byte {
	r := httptest.NewRequest(http.MethodPost, "/join?room="+room, strings.NewReader(`{"hello":`+signHello+`}`))
	r.RemoteAddr, r.Header = "127.0.0.1:1", http.Header{"Content-Type": {"application/json"}}
	w, reply := httptest.NewRecorder(), join.Reply{}
	if h.ServeHTTP(w, r); json.Unmarshal(w.Body.Bytes(), &reply) != nil || reply.UDP == nil {
		h.t.Fatal(w.Code, w.Body)
	}
	h.welcome = reply.Welcome
	return reply.UDP.Token
}

func (h *testRooms) redeem(token []byte) (*afterimage.Client, afterimage.Conn) {
	conn := must(udp.Dial(h.t.Context(), token, proceed))
	client := must(afterimage.NewClient(signGame, afterimage.ClientConfig{}))
	if err := client.Start(conn, h.welcome); err != nil {
		h.t.Fatal(err)
	}
	h.t.Cleanup(func() { client.Close() })
	return client, conn
}

func TestATokenAndTheResumeGraceKeepARoomOpen(t *testing.T) {
	t.Parallel()
	for grace, stays := range map[time.Duration]bool{time.Hour: true, 50 * time.Millisecond: false} {
		h := (&testRooms{grace: grace}).listen(t, host.Config{})
		token := h.token("red")
		clock := h.enter("clock")
		expectPlay(t, clock, "clock")
		client, conn := h.redeem(token)
		expectPlay(t, client, "red")

		conn.Close()
		if stays {
			expectPlay(t, clock, "clock")
			mentions(t, h.refusal("red", string(client.Hello())), "not refused: <nil>")
			mentions(t, h.refusal("clock", string(client.Hello())), "409 the session has ended")
		} else {
			eventually(t, "the seat is free", func() bool { return h.Clients() == 1 })
			eventually(t, "red closes", func() bool { return len(h.Names()) == 1 })
			mentions(t, h.refusal("red", string(client.Hello())), "409 the room has closed")
		}
		if h.opened.Load() != 2 {
			t.Errorf("%d rooms opened", h.opened.Load())
		}
	}
}

func TestAJoinWaitsForTheSuccessorOfARoomThatIsClosing(t *testing.T) {
	t.Parallel()
	closing, saved := make(chan bool, 2), make(chan bool)
	h := (&testRooms{trouble: func(_, stage string) {
		if stage == "closed" {
			closing <- true
			<-saved
		}
	}}).listen(t, host.Config{})
	h.enter("red").Close()
	<-closing
	time.AfterFunc(50*time.Millisecond, func() { close(saved) })
	if next := h.enter("red"); h.closed.Load() != 1 || h.opened.Load() != 2 {
		t.Errorf("%d rooms opened and %d closed", h.opened.Load(), h.closed.Load())
	} else {
		expectPlay(t, next, "red")
	}
}

func TestJoinsThatRaceWithClosingAllGetIn(t *testing.T) {
	t.Parallel()
	var running atomic.Int32
	h := (&testRooms{grace: -1, trouble: func(_, stage string) {
		if stage == "open" && running.Add(1) > 1 {
			t.Error("two rooms have one name")
		} else if stage == "closed" {
			running.Add(-1)
		}
	}}).listen(t, host.Config{})
	for i := 0; h.opened.Load() < 10; i++ {
		client := h.enter("red")
		eventually(t, "the client is in", func() bool {
			if err := client.Update(time.Now()); err != nil {
				t.Fatal(err)
			}
			return client.Loaded()
		})
		client.Close()
		time.Sleep(time.Duration(i) * 500 * time.Microsecond) // sweeps across the tick in which the room closes
	}
}

func TestAPanicEndsOnlyItsRoom(t *testing.T) {
	t.Parallel()
	var faulty atomic.Value
	h := (&testRooms{trouble: func(room, stage string) {
		switch faulty.Load() {
		case room + "-" + stage:
			panic("broken " + stage)
		case room + "-" + stage + "-exit":
			runtime.Goexit()
		}
	}}).listen(t, host.Config{})
	bystander := h.enter("calm")
	for i, stage := range []string{"step", "rule", "step-exit"} {
		faulty.Store("")
		victim, late := h.enter("red"), h.token("red")
		expectPlay(t, victim, "red")
		faulty.Store("red-" + stage)
		expectDisconnect(t, victim, "a fault in the server")
		eventually(t, "the room has closed", func() bool { return int(h.closed.Load()) == i+1 })
		latecomer, _ := h.redeem(late)
		expectDisconnect(t, latecomer, "a fault in the server")
	}
	faulty.Store("red-open")
	mentions(t, h.refusal("red", signHello), "500 the room failed to open")
	faulty.Store("blue-closed")
	h.enter("blue").Close()

	eventually(t, "only the bystander is left", func() bool { return len(h.Names()) == 1 && h.Clients() == 1 })
	expectPlay(t, bystander, "calm")
	for _, want := range []string{"broken step", "broken rule", "broken open", "broken closed", "rooms_test.go"} {
		mentions(t, h.logged(), want)
	}
}

type pad struct{ Up bool }

type idleGame struct{}

func (idleGame) Step(*lockstep.Step[pad]) {}
func (idleGame) Save(dst []byte) []byte   { return dst }
func (idleGame) Load([]byte) error        { return nil }
func (idleGame) Checksum() uint64         { return 0 }

func TestARelayAndAServerShareAPortAndARelaysPlayersHearOfAPanic(t *testing.T) {
	t.Parallel()
	var faulty atomic.Bool
	h := (&testRooms{trouble: func(room, stage string) {
		if room == "duel" && stage == "step" && faulty.Load() {
			panic("broken")
		}
	}}).listen(t, host.Config{})
	var duellists []*lockstep.Client
	for range 2 {
		client := must(lockstep.NewClient(pads, idleGame{}, lockstep.ClientConfig[pad]{}))
		conn, welcome, err := connect.Dialer{}.Open(t.Context(), h.at("duel"), client.Hello())
		if err != nil || client.Start(conn, welcome) != nil {
			t.Fatal("could not join:", err)
		}
		defer client.Close()
		duellists = append(duellists, client)
	}
	expectPlay(t, h.enter("red"), "red")
	eventually(t, "the match runs", func() bool {
		if err := errors.Join(duellists[0].Update(time.Now()), duellists[1].Update(time.Now())); err != nil {
			t.Fatal(err)
		}
		return duellists[0].Confirmed() > 5
	})
	faulty.Store(true)
	expectDisconnect(t, duellists[0], "a fault in the server")
}

func TestRoomsDrain(t *testing.T) {
	t.Parallel()
	h := new(testRooms).listen(t, host.Config{DrainTimeout: time.Hour})
	player := h.enter("red")
	ctx, terminate := context.WithCancel(t.Context())
	terminate()
	done := make(chan error)
	go func() { done <- h.Run(ctx) }()
	eventually(t, "it drains", h.Draining)
	mentions(t, h.refusal("blue", signHello), "503 the server is shutting down")
	mentions(t, h.refusal("red", signHello), "503 the server is shutting down")
	mentions(t, get(h.URL()+"/health"), `503 {"status":"draining","clients":1`)
	expectPlay(t, player, "red")
	player.Close()
	if err := <-done; err != nil || h.opened.Load() != 1 || h.closed.Load() != 1 {
		t.Errorf("%v, with %d rooms opened and %d closed", err, h.opened.Load(), h.closed.Load())
	}
}

func TestClosingRoomsTellsPlayersAndRunsTheLastTicks(t *testing.T) {
	t.Parallel()
	h := new(testRooms).listen(t, host.Config{})
	red, blue := h.enter("red"), h.enter("blue")
	expectPlay(t, red, "red")
	expectPlay(t, blue, "blue")
	if h.Close(); h.left.Load() != 2 || h.closed.Load() != 2 {
		t.Errorf("%d peers left and %d rooms closed", h.left.Load(), h.closed.Load())
	}
	expectDisconnect(t, red, "the server is shutting down")
	expectDisconnect(t, blue, "the server is shutting down")
}

func TestAPassCanNameItsRoom(t *testing.T) {
	t.Parallel()
	passes := must(host.NewPasses(make([]byte, 32), "eu-1"))
	h := new(testRooms).listen(t, host.Config{Authenticate: passes.Authenticate})
	dialer := connect.Dialer{Header: http.Header{"Authorization": {"Bearer " + passes.IssueForRoom("ann", "red")}}}
	for _, url := range []string{h.at("blue"), h.URL(), h.at("blue&room=red")} {
		_, err := dialer.Dial(t.Context(), url, signGame)
		mentions(t, err, "the pass is for another room")
	}
	client := must(dialer.Dial(t.Context(), h.at("red"), signGame))
	defer client.Close()
	expectPlay(t, client, "red")
}
