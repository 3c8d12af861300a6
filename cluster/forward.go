package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"runtime/debug"

	"github.com/nats-io/nats.go"

	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/internal/transport/wait"
)

var (
	errSilent        = errors.New("the room's server is not answering")
	errSilentRefusal = rooms.Unavailablef("%v; try again shortly", errSilent)
	errTooLarge      = &rooms.Refusal{
		Status: http.StatusRequestEntityTooLarge,
		Reason: "the join is too large to pass between servers: raise max_payload in NATS",
	}
)

func (m *Member) joinSubject(server string) string { return m.prefix + ".join." + server }

// forward asks a server to answer a join: another by NATS request and reply, and this one directly.
func (m *Member) forward(ctx context.Context, server string, j *routedJoin) (result joinResult, err error) {
	if server == m.id {
		return m.answer(ctx, j)
	}
	request, err := join.Marshal(j)
	if err != nil {
		return result, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go m.cancelIfUnreachable(ctx, server, cancel)
	reply, err := m.conn.RequestWithContext(ctx, m.joinSubject(server), request)
	switch {
	case err == nil:
		err = json.Unmarshal(reply.Data, &result)
		return result, err
	case errors.Is(err, nats.ErrMaxPayload):
		return result, errTooLarge
	case errors.Is(err, nats.ErrNoResponders) || errors.Is(context.Cause(ctx), errSilent):
		return result, errSilent
	case errors.Is(context.Cause(ctx), context.DeadlineExceeded):
		return result, errSilentRefusal
	default:
		return result, m.refuseWithoutNATS(err)
	}
}

// cancelIfUnreachable ends a request that will get no answer, because either end has lost touch with the fleet.
func (m *Member) cancelIfUnreachable(ctx context.Context, server string, cancel context.CancelCauseFunc) {
	reconnects := m.conn.Stats().Reconnects
	for wait.Sleep(ctx, m.config.renewInterval()); ctx.Err() == nil; wait.Sleep(ctx, m.config.renewInterval()) {
		if !m.conn.IsConnected() || m.conn.Stats().Reconnects != reconnects {
			cancel(nats.ErrDisconnected)
		} else if alive, err := m.alive(ctx, server); err == nil && !alive {
			cancel(errSilent)
		}
	}
}

func (m *Member) serveForwarded(msg *nats.Msg) {
	m.joins.Add(1)
	defer m.joins.Add(-1)
	result, err := m.answerForwarded(msg.Data)
	if err != nil && !errors.As(err, &result.Refusal) {
		m.log.Error("a forwarded join failed", "error", err)
		result.Refusal = &rooms.Refusal{Status: http.StatusInternalServerError, Reason: err.Error()}
	}
	if err := respond(msg, result); errors.Is(err, nats.ErrMaxPayload) {
		_ = respond(msg, joinResult{Refusal: errTooLarge})
	} // after any other failure, the asker gives up and the token expires
}

func respond(msg *nats.Msg, result joinResult) error {
	reply, err := join.Marshal(result)
	if err != nil {
		reply, _ = join.Marshal(joinResult{Refusal: &rooms.Refusal{
			Status: http.StatusInternalServerError, Reason: "the server's welcome is not JSON",
		}})
	}
	return msg.Respond(reply)
}

func (m *Member) answerForwarded(request []byte) (result joinResult, err error) {
	defer func() { // as net/http does for a join that comes directly
		if fault := recover(); fault != nil {
			m.log.Error("a forwarded join panicked", "panic", fault, "stack", string(debug.Stack()))
			err = rooms.Refusef(http.StatusInternalServerError, "the join failed because of a fault in the server")
		}
	}()
	j := &routedJoin{member: m, forwarded: true}
	if err := json.Unmarshal(request, j); err != nil {
		return result, err
	}
	done, err := m.fleet.BeginJoin(j.From)
	if err != nil {
		return result, err
	}
	defer done()
	ctx, cancel := context.WithTimeout(m.ctx, joinTimeout)
	defer cancel()
	if err := m.waitUntilStarted(ctx); err != nil {
		return result, err
	}
	return m.answer(ctx, j)
}
