package webtransport_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net/netip"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/quic-go/quic-go"
	raw "github.com/quic-go/webtransport-go"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/transport/async"
	"github.com/afterimage/afterimage/internal/transport/webtransport"
	"github.com/afterimage/afterimage/transport"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rig is a server that takes the token "good", and a client for it.
type rig struct {
	*webtransport.Server
	t          *testing.T
	down, up   *end
	client     *raw.Transport
	seated     chan link.Conn
	handshakes atomic.Int32 // at most two
}

func inRig(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, seated: make(chan link.Conn, 1)}
		r.down, r.up = newLink()
		config := webtransport.Config{Admit: r.admit, BeginHandshake: r.beginHandshake}
		r.Server = must(webtransport.Serve(r.down, config))
		socket := &quic.Transport{Conn: r.up}
		r.client = &raw.Transport{
			TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
			DialAddr: func(ctx context.Context, _ string, secure *tls.Config, config *quic.Config) (*quic.Conn, error) {
				return socket.Dial(ctx, r.down.addr, secure, config)
			},
		}
		defer time.Sleep(time.Minute) // for what lingers
		defer socket.Close()
		defer r.up.Close()
		defer r.client.Close()
		defer r.Close()
		test(t, r)
	})
}

func (r *rig) admit(token, _ string) (func(*async.Conn), error) {
	if token != "good" {
		return nil, errors.New("bad token")
	}
	return func(conn *async.Conn) { r.seated <- conn }, nil
}

func (r *rig) beginHandshake(netip.Addr) (func(), error) {
	if r.handshakes.Load() == 2 {
		return nil, errors.New("busy")
	}
	r.handshakes.Add(1)
	return func() { r.handshakes.Add(-1) }, nil
}

func (r *rig) open() (*raw.Session, error) {
	_, session, err := r.client.Dial(r.t.Context(), "https://127.0.0.1:1/", nil) //nolint:bodyclose // it is the session
	return session, err
}

func present(session *raw.Session, token string) string {
	stream := must(session.OpenStream())
	must(io.WriteString(stream, token))
	stream.Close()
	return string(must(io.ReadAll(stream)))
}

func (r *rig) pair() (*raw.Session, link.Conn) {
	session := must(r.open())
	if answer := present(session, "good"); answer != "" {
		r.t.Fatal(answer)
	}
	return session, <-r.seated
}

func TestReplayedPacketsArriveOnceAndCloseFollowsPayloads(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		r.up.copies.Store(3)
		client, server := r.pair()
		largest := bytes.Repeat([]byte{7}, transport.MaxPayload)
		if err := client.SendDatagram(largest); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		for _, want := range [][]byte{largest, nil} {
			if got, _, err := server.Receive(); !bytes.Equal(got, want) || err != nil {
				t.Errorf("got %d bytes and %v, want %d", len(got), err, len(want))
			}
		}
		for range 20 {
			server.Send(largest)
		}
		server.Close()
		for range 20 {
			if got := receive(t, client); !bytes.Equal(got, largest) {
				t.Errorf("got %d other bytes", len(got))
			}
		}
		<-client.Context().Done()
	})
}

func TestSilenceTimesOut(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		_, server := r.pair()
		r.up.copies.Store(0)
		time.Sleep(7 * time.Second)
		if _, _, err := server.Receive(); !errors.Is(err, transport.ErrTimedOut) {
			t.Error(err)
		}
	})
}

func TestHandshakesAreCountedAndEndByThemselves(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		r.pair()
		mute, refused := must(r.open()), must(r.open())
		if answer := present(refused, "stale"); answer != "bad token" {
			t.Errorf("the answer is %q", answer)
		}
		if _, err := r.open(); err == nil {
			t.Error("a third handshake began")
		}
		time.Sleep(6 * time.Second)
		if mute.Context().Err() == nil || refused.Context().Err() == nil || r.handshakes.Load() != 0 {
			t.Errorf("%d handshakes remain", r.handshakes.Load())
		}
	})
}

func TestASlowLinkCarriesFreshData(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		const tick, size = time.Second / 30, 1000
		r.down.perByte = tick * 3 / 2 / size
		client, server := r.pair()
		began := time.Now()
		go func() {
			defer server.Close()
			for range 900 {
				server.Send(binary.BigEndian.AppendUint64(make([]byte, size-8), uint64(time.Since(began))))
				time.Sleep(tick)
			}
		}()
		var ages []time.Duration
		for {
			payload, err := client.ReceiveDatagram(t.Context())
			if err != nil {
				break
			}
			ages = append(ages, time.Since(began)-time.Duration(binary.BigEndian.Uint64(payload[size-8:])))
		}
		slices.Sort(ages)
		t.Logf("%d of a possible 600 payloads, %v old at the median", len(ages), ages[len(ages)/2])
		if len(ages) < 500 || ages[len(ages)/2] > 400*time.Millisecond {
			t.Fail()
		}
	})
}

func TestCertificateRotatesAndAlwaysSuitsABrowser(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		const day = 24 * time.Hour
		for _, wait := range []time.Duration{0, 6 * day, 100 * day, 5 * day, 6 * day} {
			hashes := must(r.CertificateHashes())
			if time.Sleep(wait); wait > 6*day {
				hashes = must(r.CertificateHashes())
			}
			session := must(r.open())
			leaf := session.SessionState().ConnectionState.TLS.PeerCertificates[0]
			hash := sha256.Sum256(leaf.Raw)
			if !slices.ContainsFunc(hashes, func(h []byte) bool { return bytes.Equal(h, hash[:]) }) {
				t.Errorf("after %v the certificate is not one that was announced", wait)
			}
			if time.Since(leaf.NotBefore) < day || time.Until(leaf.NotAfter) < day ||
				leaf.NotAfter.Sub(leaf.NotBefore) > 14*day || len(leaf.Extensions) == 0 {
				t.Errorf("at %v it is valid from %v to %v", time.Now(), leaf.NotBefore, leaf.NotAfter)
			}
			<-session.Context().Done()
		}
	})
}
