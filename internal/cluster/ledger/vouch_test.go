package ledger

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

func TestAServerThatMissesAQuestionIsAskedAgain(t *testing.T) {
	t.Parallel()
	l, asked := newSite(t, 1).ledger(), 0
	if _, err := l.js.Conn().Subscribe(l.vouchSubject(), func(msg *nats.Msg) {
		if asked++; asked > 1 {
			_ = msg.Respond([]byte("late"))
		}
	}); err != nil {
		t.Fatal(err)
	}
	agree := func(patience time.Duration, servers ...string) bool {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		return l.ask(ctx, servers)
	}
	if !agree(time.Minute, "late") || agree(3*askAgainAfter, "late", "dead") {
		t.Error("it must wait for a late promise, and never do without one")
	}
}
