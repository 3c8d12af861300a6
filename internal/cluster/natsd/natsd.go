// Package natsd runs a NATS server with JetStream inside this process, on loopback.
package natsd

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	loopback     = "127.0.0.1"
	startTimeout = 30 * time.Second
	// maxPayload lets the largest join request and reply through.
	maxPayload = 4 << 20
)

// A Server can be stopped and started again, at the same URL and with the same data. Any goroutine may use it.
type Server struct {
	dir       string
	temporary bool
	port      int

	mu      sync.Mutex
	running *server.Server
}

// Start returns once the server takes connections. An empty dir is a temporary one, and port 0 a free one.
func Start(dir string, port int) (s *Server, err error) {
	s = &Server{dir: dir, temporary: dir == ""}
	if s.temporary {
		if s.dir, err = os.MkdirTemp("", "afterimage-nats-"); err != nil {
			return nil, fmt.Errorf("embedded NATS: %w", err)
		}
	}
	if s.running, err = launch(s.dir, cmp.Or(port, server.RANDOM_PORT)); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.port = s.running.Addr().(*net.TCPAddr).Port
	return s, nil
}

// URL returns what to connect to.
func (s *Server) URL() string { return fmt.Sprintf("nats://%s:%d", loopback, s.port) }

// Stop ends the server, if it runs, and keeps its data.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
}

// Restart stops the server, if it runs, and starts it again.
func (s *Server) Restart() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
	s.running, err = launch(s.dir, s.port)
	return err
}

// Close stops the server, and removes its directory if that is a temporary one.
func (s *Server) Close() error {
	if s.Stop(); s.temporary {
		return os.RemoveAll(s.dir)
	}
	return nil
}

func (s *Server) stop() {
	if s.running != nil {
		s.running.Shutdown()
		s.running.WaitForShutdown()
		s.running = nil
	}
}

func launch(dir string, port int) (*server.Server, error) {
	running, err := server.NewServer(&server.Options{
		Host: loopback, Port: port, JetStream: true, StoreDir: dir, MaxPayload: maxPayload, NoSigs: true,
	})
	if err != nil {
		return nil, fmt.Errorf("embedded NATS: %w", err)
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
	return nil, fmt.Errorf("embedded NATS: %w", err)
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
