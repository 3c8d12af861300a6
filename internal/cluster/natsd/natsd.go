// Package natsd runs a NATS server with JetStream inside this process, so that a fleet of one and the tests need no
// NATS installed. It has no authentication, and so binds only loopback. Start at [Start].
package natsd

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	loopback     = "127.0.0.1"
	startTimeout = 30 * time.Second
	// maxPayload lets the largest join request and reply through.
	maxPayload = 4 << 20
)

// A Server can be stopped and started again, at the same URL and with the same data. Its calls must not overlap.
type Server struct {
	dir       string
	temporary bool
	port      int
	running   *server.Server
}

// Start returns once the server takes connections. An empty dir is a temporary one, and port 0 a free one.
func Start(dir string, port int) (s *Server, err error) {
	s = &Server{dir: dir, temporary: dir == "", port: cmp.Or(port, server.RANDOM_PORT)}
	if s.temporary {
		if s.dir, err = os.MkdirTemp("", "afterimage-nats-"); err != nil {
			return nil, fmt.Errorf("embedded NATS: %w", err)
		}
	}
	if err := s.Restart(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.port = s.running.Addr().(*net.TCPAddr).Port
	return s, nil
}

// URL returns what to connect to.
func (s *Server) URL() string { return fmt.Sprintf("nats://%s:%d", loopback, s.port) }

// Stop ends the server, if it runs, and keeps its data.
func (s *Server) Stop() {
	if s.running != nil {
		s.running.Shutdown()
		s.running.WaitForShutdown()
		s.running = nil
	}
}

// Restart stops the server, if it runs, and starts it again.
func (s *Server) Restart() (err error) {
	s.Stop()
	if s.running, err = launch(s.dir, s.port); err != nil {
		return fmt.Errorf("embedded NATS: %w", err)
	}
	return nil
}

// Close stops the server, and removes its directory if that is a temporary one.
func (s *Server) Close() error {
	s.Stop()
	if s.temporary {
		return os.RemoveAll(s.dir)
	}
	return nil
}

func launch(dir string, port int) (*server.Server, error) {
	running, err := server.NewServer(&server.Options{
		Host: loopback, Port: port, JetStream: true, StoreDir: dir, MaxPayload: maxPayload, NoSigs: true,
	})
	if err != nil {
		return nil, err
	}
	fatal := make(fatalLog, 1)
	running.SetLogger(fatal, false, false)
	running.Start()
	select {
	case err = <-fatal:
	default:
		if running.ReadyForConnections(startTimeout) {
			return running, nil
		}
		err = fmt.Errorf("not ready after %v", startTimeout)
	}
	running.Shutdown()
	return nil, err
}

// fatalLog keeps the reason why a server could not start, which it only logs.
type fatalLog chan error

func (l fatalLog) Fatalf(format string, args ...any) {
	select {
	case l <- fmt.Errorf(format, args...):
	default:
	}
}

func (fatalLog) Noticef(string, ...any) {}
func (fatalLog) Warnf(string, ...any)   {}
func (fatalLog) Errorf(string, ...any)  {}
func (fatalLog) Debugf(string, ...any)  {}
func (fatalLog) Tracef(string, ...any)  {}
