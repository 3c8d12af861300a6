package main

// #include "bridge.h"
import "C"

import (
	"errors"
	"unsafe"

	"github.com/afterimage/afterimage"
	core "github.com/afterimage/afterimage/internal/server"
)

// maxUnanswered bounds what a client can make the server keep, if the game does not reply.
const maxUnanswered = 1024

type openRequest struct {
	from   *player
	answer *recordType
	reply  func(answer unsafe.Pointer, err error)
}

func (s *server) handleRequests() {
	for _, t := range s.types {
		if t.use != C.AFTERIMAGE_REQUEST_TYPE {
			continue
		}
		s.core.Handle(t.message, func(peer *core.Peer, request unsafe.Pointer, reply func(unsafe.Pointer, error)) {
			p := s.byPeer[(*afterimage.Peer)(peer)]
			if len(p.unanswered) >= maxUnanswered {
				reply(nil, errors.New("too many requests are unanswered"))
				return
			}
			s.lastRequest++
			p.unanswered[s.lastRequest] = true
			s.unanswered[s.lastRequest] = openRequest{p, s.types[t.index+1], reply}
			s.asked[t] = append(s.asked[t], letter{peer: p.id, request: s.lastRequest, value: request})
		})
	}
}

func (s *server) recipients(to *C.afterimage_recipients) afterimage.Recipients {
	var chosen []afterimage.Recipients
	if to.peer != 0 {
		chosen = append(chosen, s.player(to.peer).Only())
	}
	if to.viewers_of != 0 {
		chosen = append(chosen, s.ViewersOf(s.alive(to.viewers_of)))
	}
	if to.zone != nil {
		chosen = append(chosen, s.InZone(C.GoString(to.zone)))
	}
	if len(chosen) > 1 {
		fail(C.AFTERIMAGE_INVALID, "the recipients have more than one of peer, viewers_of and zone")
	}
	var except []*afterimage.Peer
	for _, id := range array[C.afterimage_peer](unsafe.Pointer(to.except), to.except_count, "except") {
		except = append(except, s.player(id).Peer)
	}
	return append(chosen, s.Everyone())[0].Except(except...)
}

//export afterimage_server_send
func afterimage_server_send(
	handle C.afterimage_server, index C.afterimage_type, to C.const_recipients, record C.const_records, size C.size_t,
) C.afterimage_status {
	return useServer(handle, func(s *server) {
		t, recipients := s.find(index, C.AFTERIMAGE_MESSAGE_TYPE).sized(size), s.Everyone()
		if to != nil {
			recipients = s.recipients(to)
		}
		check(core.Recipients(recipients).Send(t.message, t.newValue(record)), C.AFTERIMAGE_FAILED)
	})
}

//export afterimage_server_messages
func afterimage_server_messages(handle C.afterimage_server, index C.afterimage_type, size C.size_t, out *C.afterimage_messages) C.afterimage_status {
	return useServer(handle, func(s *server) {
		t := s.find(index, C.AFTERIMAGE_MESSAGE_TYPE, C.AFTERIMAGE_REQUEST_TYPE).sized(size)
		letters := s.asked[t]
		if t.use == C.AFTERIMAGE_MESSAGE_TYPE {
			for _, m := range s.core.Received(t.message) {
				letters = append(letters, letter{peer: s.idOf((*afterimage.Peer)(m.From)), value: m.Value})
			}
		}
		resultAt(out, "messages").set(messagesOf(t, &s.memory, letters))
	})
}

//export afterimage_server_reply
func afterimage_server_reply(
	handle C.afterimage_server, request C.uint64_t, record C.const_records, size C.size_t, refusal C.const_text,
) C.afterimage_status {
	return useServer(handle, func(s *server) {
		open, ok := s.unanswered[uint64(request)]
		if !ok {
			fail(C.AFTERIMAGE_STALE, "request %d has been answered, or its peer has left", request)
		}
		if refusal != nil {
			open.reply(nil, errors.New(optionalText(refusal)))
		} else {
			open.reply(open.answer.sized(size).newValue(record), nil)
		}
		delete(s.unanswered, uint64(request))
		delete(open.from.unanswered, uint64(request))
	})
}
