package webtransport

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"sync"
	"time"
)

// Browsers trust a certificate by its hash only if it is valid for 14 days at most. Each of ours serves for one period,
// and is valid for a margin on both sides, for players whose clocks are wrong.
const (
	period = 6 * 24 * time.Hour
	margin = 3 * 24 * time.Hour
)

// rotation makes self-signed certificates as they fall due. It needs no timer, so it also survives a suspended machine.
type rotation struct {
	mu            sync.Mutex
	began         time.Time // the current period
	current, next *tls.Certificate
}

func (r *rotation) certificates() (current, next *tls.Certificate, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	began := time.Now().Truncate(period)
	if began.Equal(r.began) {
		return r.current, r.next, nil
	}
	current = r.next
	if !began.Equal(r.began.Add(period)) {
		if current, err = selfSign(began); err != nil {
			return nil, nil, err
		}
	}
	if next, err = selfSign(began.Add(period)); err != nil {
		return nil, nil, err
	}
	r.began, r.current, r.next = began, current, next
	return current, next, nil
}

func (r *rotation) serve(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	current, _, err := r.certificates()
	return current, err
}

// CertificateHashes returns what a page passes as serverCertificateHashes: the SHA-256 of the self-signed certificate,
// and of the next for a client that joins just before the period ends. With Config.TLS there are none.
func (s *Server) CertificateHashes() ([][]byte, error) {
	if s.config.TLS != nil {
		return nil, nil
	}
	current, next, err := s.rotation.certificates()
	if err != nil {
		return nil, err
	}
	first, second := sha256.Sum256(current.Certificate[0]), sha256.Sum256(next.Certificate[0])
	return [][]byte{first[:], second[:]}, nil
}

func selfSign(began time.Time) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("webtransport: making a key: %w", err)
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "afterimage"},
		NotBefore:   began.Add(-margin),
		NotAfter:    began.Add(period + margin),
		KeyUsage:    x509.KeyUsageDigitalSignature, // Chromium cannot parse a certificate with no extension
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return nil, fmt.Errorf("webtransport: making a certificate: %w", err)
	}
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, nil
}
