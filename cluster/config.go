package cluster

import (
	"cmp"
	"fmt"
	"regexp"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	minLease, maxLease = 500 * time.Millisecond, time.Hour
	maxReplicas        = 5
	// reconnectWait is short, so that all the servers are back within a lease of each other after an outage.
	reconnectWait = 100 * time.Millisecond
)

var fleetName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// Config holds a Member's settings. The zero value starts a fleet of one, on this computer.
type Config struct {
	// NATS is the URL of a NATS server with JetStream, or several with commas between. The default starts one in this
	// process, on loopback, which lasts until the Member closes; see [Member.NATSURL].
	NATS string
	// Options give the connection to NATS its credentials and TLS.
	Options []nats.Option
	// Name keeps apart the fleets that share NATS. It has letters, digits, hyphens and underscores. The default is
	// "default".
	Name string
	// Replicas is how many NATS servers keep the fleet's records, if this Member is the first. The default is 3 if NATS
	// lists three or more servers of a cluster, and otherwise 1.
	Replicas int
	// Lease is the silence after which the others take this server for dead, from 500 ms to an hour.
	// The default is 5 s.
	Lease time.Duration
	// URL is where players reach this very server, such as "https://eu-3.example.com:7777", with the host's Prefix.
	// The default is the bound address, which will not do on every interface or with OwnHTTP.
	URL string
}

// complete fills in the defaults and checks the result.
func (c *Config) complete() error {
	c.Name, c.Lease = cmp.Or(c.Name, "default"), cmp.Or(c.Lease, 5*time.Second)
	switch {
	case !fleetName.MatchString(c.Name):
		return fmt.Errorf("Config.Name is %q, not up to 64 ASCII letters, digits, hyphens and underscores", c.Name)
	case c.Replicas < 0 || c.Replicas > maxReplicas:
		return fmt.Errorf("Config.Replicas is %d; choose from 1 to %d", c.Replicas, maxReplicas)
	case c.Replicas > 1 && c.NATS == "":
		return fmt.Errorf("Config.Replicas is %d, but the embedded NATS is one server: set Config.NATS", c.Replicas)
	case c.Lease < minLease || c.Lease > maxLease:
		return fmt.Errorf("Config.Lease is %v; choose from %v to %v", c.Lease, minLease, maxLease)
	}
	return nil
}

// renewInterval is the time between renewals of the lease.
func (c *Config) renewInterval() time.Duration { return c.Lease / 5 }

// natsOptions puts last what the fleet relies on: never to give up, and never to replay writes from before an outage.
func (c *Config) natsOptions(id string) []nats.Option {
	options := []nats.Option{
		nats.Name("afterimage " + c.Name + " " + id), nats.PingInterval(max(c.renewInterval(), time.Second)),
		nats.Timeout(max(c.renewInterval(), time.Second)), // which a server that has gone silent costs each dial
		nats.ReconnectWait(reconnectWait), nats.ReconnectJitter(reconnectWait, reconnectWait),
		nats.FlusherTimeout(c.Lease), // or a write to a NATS that hangs would keep the connection from failing
	}
	options = append(options, c.Options...)
	return append(options, nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(), nats.ReconnectBufSize(-1))
}
