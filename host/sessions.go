package host

import (
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/rooms"
)

// ErrTryAgain refuses a client only for now, with status 503, if Config.Authenticate returns or wraps it.
var ErrTryAgain = errors.New("please try again")

// An Identity is data from Config.Authenticate that names its account. Only the same account may resume its session.
// Data that is a string needs no such method.
type Identity interface{ Identity() string }

// Resuming reports whether the request that Config.Authenticate was given can only resume a session, or take it to
// another server of a world. data is what the session was admitted with, or nil if this server does not have it and
// it is not a string of up to 512 bytes. The game may be changing that on the tick's goroutine, so read only what never changes.
func Resuming(r *http.Request) (data any, ok bool) {
	resumed, ok := r.Context().Value(resumingKey{}).(*session)
	if resumed == nil {
		return nil, ok
	}
	return resumed.Data, true
}

// resumingKey finds a *session, which may be nil, in the context of a request to resume.
type resumingKey struct{}

// maxAuthFailures is how many resumes in a row Authenticate may fail before the client is told to give up.
const maxAuthFailures = 3

func newAccount(data any) rooms.Account {
	return rooms.Account{Data: data, Name: rooms.AccountOf(data)}
}

type sessionKey struct{ room, secret string }

// A session keeps a client's seat for as long as it may resume.
type session struct {
	rooms.Account
	// resumes counts the requests being served, the tokens, and the connections that came of those.
	resumes  atomic.Int32
	failures atomic.Int32
	release  func()
}

func (s *session) Resuming() bool { return s.resumes.Load() > 0 }
func (s *session) Release()       { s.release() }

// sessionOf returns the session that a request asks to resume, or nil.
func (s *seats) sessionOf(r *rooms.Request) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sessions[sessionKey{r.Room, string(r.Session)}]
}

// keep gives a connection's place in the quota to its session.
func (s *seats) keep(claimed *seat, secret string) link.Seat {
	s.mu.Lock()
	defer s.mu.Unlock()
	key, releaseQuota := sessionKey{claimed.room, secret}, claimed.releaseQuota
	if releaseQuota == nil || s.sessions[key] != nil {
		return nil
	}
	kept := &session{Account: claimed.account, release: func() {
		s.mu.Lock()
		delete(s.sessions, key)
		s.mu.Unlock()
		releaseQuota()
	}}
	claimed.releaseQuota, s.sessions[key] = nil, kept
	return kept
}

// refusalFor turns an error of Authenticate into a refusal. A resume outlasts a few, since an account service that is
// down cannot be told from one that says no.
func refusalFor(err error, resumed *session) error {
	if errors.Is(err, ErrTryAgain) || resumed != nil && resumed.failures.Add(1) < maxAuthFailures {
		return rooms.Unavailablef("%v", err)
	}
	return rooms.Refusef(http.StatusForbidden, "%v", err)
}
