package ledger

import (
	"context"
	"encoding/json"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/afterimage/afterimage/internal/transport/wait"
)

// A server that starts asks the running ones about the world, since they know more than a NATS that has lost data.

// knowledge is what one server can tell another of the world.
type knowledge struct {
	Spec    Spec          `json:"spec"`
	Time    time.Duration `json:"timeNs"`
	Highest counters      `json:"highest"`
	// Epochs has that of each region's last holder, and Length the longest of their leases.
	Epochs []int64       `json:"epochs"`
	Length time.Duration `json:"lengthNs"`
}

func (l *Ledger) surveySubject() string { return l.config.Prefix + ".survey" }

// survey returns the first answer, or nil if there is none within the Patience.
func (l *Ledger) survey(ctx context.Context) *knowledge {
	for until := time.Now().Add(l.config.Patience); time.Now().Before(until) && ctx.Err() == nil; wait.Sleep(ctx, retryWait) {
		asking, cancel := context.WithTimeout(ctx, callTimeout)
		reply, err := l.js.Conn().RequestWithContext(asking, l.surveySubject(), nil)
		cancel()
		if k := new(knowledge); err == nil && json.Unmarshal(reply.Data, k) == nil {
			return k
		}
	}
	return nil
}

func (l *Ledger) answerSurvey(msg *nats.Msg) {
	l.mu.Lock()
	k := knowledge{Spec: *l.Spec(), Time: l.Now(), Highest: l.highest}
	for _, s := range l.leases {
		k.Epochs, k.Length = append(k.Epochs, s.Epoch), max(k.Length, s.Length)
	}
	close(l.surveyed)
	l.surveyed = make(chan struct{})
	l.mu.Unlock()
	data, _ := json.Marshal(k) // its spec came from JSON
	_ = msg.Respond(data)      // or another server will
}

func (l *Ledger) nextSurvey() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.surveyed
}

// adopt replaces what this server knows of the world.
func (l *Ledger) adopt(k *knowledge) {
	l.clock.reach(k.Time)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.spec.Swap(&k.Spec) != nil {
		l.joinedAt = time.Now()
	}
	l.highest, l.leases = l.highest.max(k.Highest), make([]leaseState, k.Spec.Borders.Len())
	for i, epoch := range k.Epochs[:min(len(k.Epochs), len(l.leases))] {
		l.leases[i] = leaseState{Lease: Lease{Epoch: epoch, Length: k.Length}, since: time.Now()}
	}
}
