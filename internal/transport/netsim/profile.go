package netsim

import (
	"fmt"
	"strings"
	"time"
)

// Profile describes a network. The zero value delivers everything at once.
type Profile struct {
	RoundTrip      time.Duration // a link takes half of it
	Jitter         time.Duration // each delay varies evenly by up to this much either way, which reorders datagrams
	Loss           float64       // mean share of datagrams lost, from 0 to 1
	LossBurst      float64       // mean length of a run of losses; at 1 or below, losses are independent
	Duplicates     float64       // share of delivered datagrams that arrive twice, from 0 to 1
	BytesPerSecond int           // payload that the bottleneck carries; 0 means no bottleneck
	QueueBytes     int           // payload that may wait at the bottleneck before it drops; 0 means 64 KiB
}

const (
	defaultQueueBytes = 64 << 10
	ms                = time.Millisecond
)

var named = []struct {
	name    string
	profile Profile
}{
	{"perfect", Profile{}},
	{"clean", Profile{RoundTrip: 100 * ms}},
	{"average", Profile{RoundTrip: 100 * ms, Jitter: 10 * ms, Loss: 0.01}},
	{"bad", Profile{RoundTrip: 250 * ms, Jitter: 40 * ms, Loss: 0.05, LossBurst: 3, Duplicates: 0.01}},
	{"awful", Profile{RoundTrip: 600 * ms, Jitter: 100 * ms, Loss: 0.25, Duplicates: 0.1}},
}

// Names lists the standard profiles, from best to worst.
func Names() []string {
	names := make([]string, len(named))
	for i, n := range named {
		names[i] = n.name
	}
	return names
}

// Named returns a standard profile.
func Named(name string) (Profile, error) {
	for _, n := range named {
		if strings.EqualFold(n.name, name) {
			return n.profile, nil
		}
	}
	return Profile{}, fmt.Errorf("unknown network %q; choose one of %s", name, strings.Join(Names(), ", "))
}

// Validate reports a field that makes no sense. Call it on profiles that come from users.
func (p Profile) Validate() error {
	switch {
	case p.RoundTrip < 0 || p.Jitter < 0:
		return fmt.Errorf("RoundTrip (%v) and Jitter (%v) cannot be negative", p.RoundTrip, p.Jitter)
	case !isShare(p.Loss):
		return fmt.Errorf("a Loss of %v is not a share from 0 to 1; 5%% is 0.05", p.Loss)
	case !isShare(p.Duplicates):
		return fmt.Errorf("a Duplicates of %v is not a share from 0 to 1; 5%% is 0.05", p.Duplicates)
	case !(p.LossBurst >= 0):
		return fmt.Errorf("a LossBurst of %v is not a number of datagrams", p.LossBurst)
	case p.BytesPerSecond < 0 || p.QueueBytes < 0:
		return fmt.Errorf("BytesPerSecond (%d) and QueueBytes (%d) cannot be negative", p.BytesPerSecond, p.QueueBytes)
	}
	return nil
}

func isShare(v float64) bool { return v >= 0 && v <= 1 }

// lossChances returns the chance of a loss after a delivery and after a loss: a two-state Markov chain
// whose runs of losses have the mean length asked for, entered just often enough to keep the mean rate.
func (p Profile) lossChances() (afterDelivery, afterLoss float64) {
	if p.Loss <= 0 || p.Loss >= 1 || p.LossBurst <= 1 {
		return p.Loss, p.Loss
	}
	afterLoss = max(p.Loss, 1-1/p.LossBurst)
	return p.Loss * (1 - afterLoss) / (1 - p.Loss), afterLoss
}
