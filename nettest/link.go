package nettest

import (
	"fmt"
	"time"

	"github.com/afterimage/afterimage/internal/transport/netsim"
)

// A Profile describes a network. The zero value delivers everything at once.
type Profile struct {
	RoundTrip time.Duration
	// Jitter varies each one-way delay evenly by up to this much either way, which reorders packets.
	Jitter time.Duration
	// Loss is the share of packets lost each way, in runs of LossBurst on average.
	Loss, LossBurst float64
	// Duplicates is the share of packets that arrive twice.
	Duplicates float64
	// BytesPerSecond, if set, is a bottleneck. Up to QueueBytes wait at it, by default 64 KiB.
	BytesPerSecond, QueueBytes int
}

// The standard networks.
var (
	Perfect = standard("perfect") // no delay
	Clean   = standard("clean")   // 100 ms round trip
	Average = standard("average") // 100 ms, ±10 ms, 1% loss
	Bad     = standard("bad")     // 250 ms, ±40 ms, 5% loss in bursts, 1% duplicates
	Awful   = standard("awful")   // 600 ms, ±100 ms, 25% loss, 10% duplicates
)

func standard(name string) Profile {
	profile, err := netsim.Named(name)
	if err != nil {
		panic(err)
	}
	return Profile(profile)
}

func (p Profile) validate() error {
	if err := netsim.Profile(p).Validate(); err != nil {
		return fmt.Errorf("nettest: %w", err)
	}
	return nil
}

// A Link carries one player's packets in one direction.
type Link struct {
	link   *netsim.Link
	now    *time.Time
	outage bool
}

// SetProfile applies to packets sent from now on.
func (l *Link) SetProfile(profile Profile) error {
	if err := profile.validate(); err != nil {
		return err
	}
	l.link.SetProfile(netsim.Profile(profile))
	return nil
}

// SetOutage loses everything that is sent while it is on.
func (l *Link) SetOutage(on bool) {
	l.outage = on
	l.link.SetBlackout(on)
}

// SetExtraDelay adds to the profile's delay in this direction, as a longer route would. The extra moves evenly from
// what it was to delay, over a time; 0 makes it a step.
func (l *Link) SetExtraDelay(delay, over time.Duration) { l.link.SetExtraDelay(*l.now, delay, over) }

// SetBunching holds packets for a while at the start of every period, and then delivers them together, as Wi-Fi does.
// Zeros end it.
func (l *Link) SetBunching(hold, every time.Duration) { l.link.SetBunching(*l.now, hold, every) }

// Intercept shows f each packet as it is sent, to watch, delay or drop. f must not keep the payload, and on a Down
// link may run on one of the server's workers. Nil stops it.
func (l *Link) Intercept(f func(payload []byte) (delay time.Duration, drop bool)) {
	if f == nil {
		l.link.SetHook(nil)
		return
	}
	l.link.SetHook(func(_ time.Time, payload []byte) (time.Duration, bool) { return f(payload) })
}

// BytesSent returns the payload put on the link so far, lost packets included.
func (l *Link) BytesSent() int64 { return l.link.Stats().Sent.Bytes }
