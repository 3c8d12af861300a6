package main

// #include "bridge.h"
import "C"

import (
	"errors"
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	core "github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// A player is a peer with its number.
type player struct {
	*afterimage.Peer
	id         C.afterimage_peer
	unanswered map[uint64]bool
}

func (p *player) core() *core.Peer { return unwrap.Peer(p.Peer) }

func accountOf(p *afterimage.Peer) string {
	account, _ := p.Data().(string)
	return account
}

// reasonOf gives a disconnect's reason as it was written, fit to show.
func reasonOf(err error) string {
	if disconnect, ok := errors.AsType[*afterimage.DisconnectError](err); ok {
		return disconnect.Reason
	} else if disconnect, ok := errors.AsType[*wire.DisconnectError](err); ok { // from the core
		return disconnect.Reason
	}
	return err.Error()
}

func (s *server) addPlayer(peer *afterimage.Peer) *player {
	s.lastPeer++
	p := &player{Peer: peer, id: s.lastPeer, unanswered: map[uint64]bool{}}
	s.players[p.id], s.byPeer[peer] = p, p
	return p
}

func (s *server) removePlayer(peer *afterimage.Peer) {
	p := s.byPeer[peer]
	for request := range p.unanswered {
		delete(s.unanswered, request)
	}
	s.bytesToGone += peer.Stats().BytesSent
	delete(s.players, p.id)
	delete(s.byPeer, peer)
}

func (s *server) player(id C.afterimage_peer) *player {
	p := s.players[id]
	if p == nil {
		fail(C.AFTERIMAGE_STALE, "peer %d has left, or never joined", id)
	}
	return p
}

func (s *server) peerOrNone(id C.afterimage_peer) *afterimage.Peer {
	if id == 0 {
		return nil
	}
	return s.player(id).Peer
}

func (s *server) idOf(peer *afterimage.Peer) C.afterimage_peer {
	if p := s.byPeer[peer]; p != nil {
		return p.id
	}
	return 0
}

//export afterimage_peer_kick
func afterimage_peer_kick(handle C.afterimage_server, peer C.afterimage_peer, reason C.const_text) C.afterimage_status {
	return useServer(handle, func(s *server) { s.player(peer).Kick(textOf(reason, "the reason")) })
}

//export afterimage_peer_follow
func afterimage_peer_follow(handle C.afterimage_server, peer C.afterimage_peer, ids C.const_ids, count C.size_t) C.afterimage_status {
	return useServer(handle, func(s *server) { s.player(peer).Follow(append([]afterimage.Entity(nil), s.allAlive(ids, count)...)...) })
}

//export afterimage_peer_look_from
func afterimage_peer_look_from(handle C.afterimage_server, peer C.afterimage_peer, points C.const_points, count C.size_t) C.afterimage_status {
	return useServer(handle, func(s *server) {
		var viewpoints []geom.Vec3
		for _, point := range array[C.afterimage_vec3](unsafe.Pointer(points), count, "points") {
			viewpoints = append(viewpoints, vecOf(point))
		}
		s.player(peer).LookFrom(viewpoints...)
	})
}

//export afterimage_peer_spectate
func afterimage_peer_spectate(handle C.afterimage_server, peer, target C.afterimage_peer) C.afterimage_status {
	return useServer(handle, func(s *server) { s.player(peer).Spectate(s.peerOrNone(target)) })
}

//export afterimage_peer_spectate_team
func afterimage_peer_spectate_team(handle C.afterimage_server, peer C.afterimage_peer, zone C.const_text) C.afterimage_status {
	return useServer(handle, func(s *server) { s.player(peer).SpectateTeam(textOf(zone, "the zone")) })
}

//export afterimage_peer_set_view_radius
func afterimage_peer_set_view_radius(handle C.afterimage_server, peer C.afterimage_peer, radius C.float) C.afterimage_status {
	return useServer(handle, func(s *server) { s.player(peer).SetViewRadius(float32(radius)) })
}

//export afterimage_peer_set_zones
func afterimage_peer_set_zones(handle C.afterimage_server, peer C.afterimage_peer, zones C.const_texts, count C.size_t) C.afterimage_status {
	return useServer(handle, func(s *server) { s.player(peer).SetZones(zonesOf(zones, count)...) })
}

var visibilities = map[C.uint32_t]func(*afterimage.Peer, afterimage.Entity){
	C.AFTERIMAGE_AS_USUAL: (*afterimage.Peer).ResetVisibility,
	C.AFTERIMAGE_SHOW:     (*afterimage.Peer).Show,
	C.AFTERIMAGE_HIDE:     (*afterimage.Peer).Hide,
}

//export afterimage_peer_set_visibility
func afterimage_peer_set_visibility(
	handle C.afterimage_server, peer C.afterimage_peer, ids C.const_ids, count C.size_t, visibility C.uint32_t,
) C.afterimage_status {
	return useServer(handle, func(s *server) {
		p, set := s.player(peer), visibilities[visibility]
		if set == nil {
			fail(C.AFTERIMAGE_INVALID, "%d is not a visibility", visibility)
		}
		for _, e := range s.allAlive(ids, count) {
			set(p.Peer, e)
		}
	})
}

//export afterimage_peer_set_priority
func afterimage_peer_set_priority(handle C.afterimage_server, peer C.afterimage_peer, id C.afterimage_entity, factor C.float) C.afterimage_status {
	return useServer(handle, func(s *server) { s.player(peer).SetPriority(s.alive(id), float32(factor)) })
}

//export afterimage_peer_set_budget
func afterimage_peer_set_budget(handle C.afterimage_server, peer C.afterimage_peer, bytesPerSecond C.int32_t) C.afterimage_status {
	return useServer(handle, func(s *server) { s.player(peer).SetBudget(int(bytesPerSecond)) })
}

//export afterimage_peer_set_tolerance
func afterimage_peer_set_tolerance(handle C.afterimage_server, peer C.afterimage_peer, distance, degrees, growsEvery C.float) C.afterimage_status {
	return useServer(handle, func(s *server) {
		s.player(peer).SetTolerance(afterimage.Tolerance{Distance: float32(distance), Degrees: float32(degrees), GrowsEvery: float32(growsEvery)})
	})
}

//export afterimage_peer_get_stats
func afterimage_peer_get_stats(handle C.afterimage_server, peer C.afterimage_peer, stats *C.afterimage_peer_stats, size C.size_t) C.afterimage_status {
	return useServer(handle, func(s *server) {
		own := s.player(peer).Stats()
		sizedResult(stats, size).set(C.afterimage_peer_stats{
			round_trip: C.double(own.RoundTrip.Seconds()), loss: C.double(own.Loss), budget: C.int64_t(own.Budget),
			bytes_sent: C.int64_t(own.BytesSent), in_view: C.int64_t(own.InView), corrections: C.int64_t(own.Corrections),
			misprediction: mispredictionOf(own.Misprediction, &s.memory), away: C.bool(own.Away), view_full: C.bool(own.ViewFull),
		})
	})
}
