package main

// #include "bridge.h"
import "C"

import (
	"net"
	"net/http"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cmd/libafterimage/internal/describe"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/inspect"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	core "github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/unwrap"
)

type server struct {
	object
	*game
	*afterimage.Server
	// core has what the public API offers only for Go types, and the two halves of a tick.
	core    *core.Server
	ticking bool

	host         *host.Host
	inspector    *http.Server
	inspectorURL string
	approvals    *approvals

	players  map[C.afterimage_peer]*player
	byPeer   map[*afterimage.Peer]*player
	lastPeer C.afterimage_peer
	// bytesToGone is what was sent to the peers that have left.
	bytesToGone int64

	asked       map[*recordType][]letter // in this tick
	unanswered  map[uint64]openRequest
	lastRequest uint64
}

func useServer(handle C.afterimage_server, body func(*server)) status {
	return use(handle, "server", body)
}

//export afterimage_server_new
func afterimage_server_new(schema C.afterimage_schema, options C.const_text, handle *C.afterimage_server) C.afterimage_status {
	return guard(func() {
		g, out := gameOf(schema), resultAt(handle, "server")
		o, err := describe.Options[describe.ServerOptions](optionalText(options))
		check(err, C.AFTERIMAGE_INVALID)
		hosting, err := o.Host(logger)
		check(err, C.AFTERIMAGE_INVALID)
		made, err := afterimage.NewServer(g.schema, o.Server(logger))
		check(err, C.AFTERIMAGE_INVALID)
		s := &server{
			game: g, Server: made, core: unwrap.Server(made), approvals: newApprovals(),
			players: map[C.afterimage_peer]*player{}, byPeer: map[*afterimage.Peer]*player{}, lastPeer: 1,
			asked: map[*recordType][]letter{}, unanswered: map[uint64]openRequest{},
		}
		s.handleRequests()
		if err := s.listen(&o, hosting); err != nil {
			s.shutDown("")
			check(err, C.AFTERIMAGE_FAILED)
		}
		out.set(register(s))
	})
}

func (s *server) listen(o *describe.ServerOptions, config host.Config) (err error) {
	if o.Inspector != "" {
		listener, err := net.Listen("tcp", o.Inspector)
		if err != nil {
			return err
		}
		page := inspect.New(s.Server, inspect.Config{Name: accountOf})
		s.inspector, s.inspectorURL = &http.Server{Handler: page, ReadHeaderTimeout: time.Minute}, "http://"+listener.Addr().String()
		go guard(func() { _ = s.inspector.Serve(listener) }) // until it is closed
	}
	if o.ApproveJoins {
		config.Authenticate = s.approvals.authenticate
	}
	if !o.Offline {
		s.host, err = host.Listen(s.Server, config)
	}
	return err
}

//export afterimage_server_close
func afterimage_server_close(handle C.afterimage_server, reason C.const_text) C.afterimage_status {
	return guard(func() {
		s := acquire[*server](handle, "server")
		defer s.mu.Unlock()
		defer s.free()
		s.shutDown(optionalText(reason))
	})
}

func (s *server) shutDown(reason string) {
	defer func() { // the sockets are released whatever state the server is in
		s.approvals.close()
		if s.inspector != nil {
			s.inspector.Close()
		}
		if s.host != nil {
			s.host.Close()
		}
	}()
	if s.ticking && s.fault == "" {
		s.core.EndTick()
	}
	s.Close(reason, nil)
}

//export afterimage_server_addresses
func afterimage_server_addresses(handle C.afterimage_server, out *C.afterimage_addresses) C.afterimage_status {
	return useServer(handle, func(s *server) {
		var url, udp string
		if s.host != nil {
			url, udp = s.host.URL(), s.host.UDPAddr().String()
		}
		resultAt(out, "addresses").set(C.afterimage_addresses{
			url: s.memory.text(url), udp: s.memory.text(udp), inspector_url: s.memory.text(s.inspectorURL),
		})
	})
}

//export afterimage_server_begin_tick
func afterimage_server_begin_tick(handle C.afterimage_server, tick *C.afterimage_tick) C.afterimage_status {
	return useServer(handle, func(s *server) {
		out := resultAt(tick, "tick")
		if s.ticking {
			fail(C.AFTERIMAGE_OUT_OF_ORDER, "the last tick has not ended")
		}
		s.memory.reset()
		clear(s.asked)
		s.ticking = true
		s.core.BeginTick(time.Now())
		events := s.events()
		out.set(C.afterimage_tick{step: stepOf(s.core.Step()), event_count: C.size_t(len(events)), events: unsafe.SliceData(events)})
	})
}

func stepOf(step clock.Step) C.afterimage_step {
	return C.afterimage_step{tick: C.int64_t(step.Tick), dt: C.float(step.Dt), paused: C.bool(step.Paused), replay: C.bool(step.Replay)}
}

func (s *server) events() []C.afterimage_event {
	var events []C.afterimage_event
	add := func(kind C.uint32_t, id C.uint64_t, text string) {
		events = append(events, C.afterimage_event{kind: kind, id: id, text: s.memory.text(text)})
	}
	for p := range s.Joined() {
		add(C.AFTERIMAGE_JOINED, s.addPlayer(p).id, accountOf(p))
	}
	for p := range s.Left() {
		add(C.AFTERIMAGE_LEFT, s.idOf(p), reasonOf(p.Err()))
	}
	for _, t := range s.approvals.takeNew() {
		add(C.AFTERIMAGE_WANTS_TO_JOIN, C.uint64_t(t.number), t.credentials)
	}
	given := allocate[C.afterimage_event](&s.memory, len(events))
	copy(given, events)
	return given
}

//export afterimage_server_end_tick
func afterimage_server_end_tick(handle C.afterimage_server) C.afterimage_status {
	return useServer(handle, func(s *server) {
		if !s.ticking {
			fail(C.AFTERIMAGE_OUT_OF_ORDER, "no tick has begun")
		}
		for p := range s.Left() {
			s.removePlayer(p)
		}
		s.ticking = false
		s.core.EndTick()
	})
}

//export afterimage_server_admit
func afterimage_server_admit(handle C.afterimage_server, ticket C.uint64_t, account C.const_text) C.afterimage_status {
	return useServer(handle, func(s *server) {
		check(s.approvals.answer(uint64(ticket), verdict{admitted: true, text: textOf(account, "the account")}), C.AFTERIMAGE_STALE)
	})
}

//export afterimage_server_refuse
func afterimage_server_refuse(handle C.afterimage_server, ticket C.uint64_t, reason C.const_text) C.afterimage_status {
	return useServer(handle, func(s *server) {
		check(s.approvals.answer(uint64(ticket), verdict{text: textOf(reason, "the reason")}), C.AFTERIMAGE_STALE)
	})
}

//export afterimage_server_set_paused
func afterimage_server_set_paused(handle C.afterimage_server, paused C.bool) C.afterimage_status {
	return useServer(handle, func(s *server) { s.SetPaused(bool(paused)) })
}

//export afterimage_server_new_round
func afterimage_server_new_round(handle C.afterimage_server, keep C.const_ids, count C.size_t) C.afterimage_status {
	return useServer(handle, func(s *server) {
		kept := map[afterimage.Entity]bool{}
		for _, e := range s.allAlive(keep, count) {
			kept[e] = true
		}
		s.NewRoundKeeping(func(e afterimage.Entity) bool { return kept[e] })
	})
}

//export afterimage_server_get_stats
func afterimage_server_get_stats(handle C.afterimage_server, stats *C.afterimage_server_stats, size C.size_t) C.afterimage_status {
	return useServer(handle, func(s *server) {
		own, sent, entities := s.Stats(), s.bytesToGone, 0
		for p := range s.byPeer {
			sent += p.Stats().BytesSent
		}
		for _, t := range s.types {
			if t.entity != nil {
				entities += s.core.Table(t.entity).Len()
			}
		}
		sizedResult(stats, size).set(C.afterimage_server_stats{
			load: C.double(own.Load), send_load: C.double(own.SendLoad),
			near_interval: C.double(own.NearInterval.Seconds()), far_interval: C.double(own.FarInterval.Seconds()),
			shed_level: C.int64_t(own.ShedLevel), peers: C.int64_t(len(s.players)), entities: C.int64_t(entities),
			bytes_sent: C.int64_t(sent), faults: C.int64_t(s.Faults()),
		})
	})
}
