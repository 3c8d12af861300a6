package describe

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/transport"
)

// ServerOptions are a server's settings and its host's, under their names in Go where they have one.
type ServerOptions struct {
	Address, Inspector           string
	Offline, ApproveJoins        bool
	Transports                   []transport.Kind
	TLSCertificate, TLSKey       string
	AllowPlaintext               bool
	TrustedProxies               []netip.Prefix
	PublicAddresses              []netip.AddrPort
	Origins                      []string
	MaxClients                   int
	MaxClientsPerAddress         int
	ViewRadius, Hysteresis       float32
	IgnoreHeight, ExactSchema    bool
	SendRate, Budget, MinVersion int
	MaxQueuedBytes, MaxDatagram  int
	Workers                      int
	Tiers                        []tier
	Slowdowns                    []afterimage.Slowdown
	Tolerance                    afterimage.Tolerance
	RewindWindow, RewindSlack    Seconds
	Timeout, ResumeGrace         Seconds
}

type tier struct {
	Beyond   float32
	Interval Seconds
}

// ClientOptions are a client's settings and its dialer's.
type ClientOptions struct {
	Credentials, TrustedCertificates     string
	Transport                            transport.Kind
	Delay, MaxExtrapolation              Seconds
	Present, ExactSchema, FixedSteps     bool
	InputRate, MaxReplay, MaxQueuedBytes int
	MaxStateBytes                        int64
	SnapDistance                         float32
}

// Options reads either kind. An empty text gives the defaults.
func Options[T ServerOptions | ClientOptions](text string) (options T, err error) {
	if err := decode(cmp.Or(text, "{}"), &options); err != nil {
		return options, fmt.Errorf("the options are not valid: %w", err)
	}
	return options, nil
}

// Server returns the server's part.
func (o *ServerOptions) Server(logger *slog.Logger) afterimage.ServerConfig {
	config := afterimage.ServerConfig{
		ViewRadius: o.ViewRadius, IgnoreHeight: o.IgnoreHeight, Hysteresis: o.Hysteresis,
		SendRate: o.SendRate, Slowdowns: o.Slowdowns, Tolerance: o.Tolerance, Budget: o.Budget,
		RewindWindow: o.RewindWindow.Duration(), RewindSlack: o.RewindSlack.Duration(), ResumeGrace: o.ResumeGrace.Duration(),
		MaxQueuedBytes: o.MaxQueuedBytes, MaxDatagram: o.MaxDatagram, Workers: o.Workers, Logger: logger,
		MinVersion: o.MinVersion, ExactSchema: o.ExactSchema,
	}
	for _, t := range o.Tiers {
		config.Tiers = append(config.Tiers, afterimage.Tier{Beyond: t.Beyond, Interval: t.Interval.Duration()})
	}
	return config
}

// Host returns the host's part, but for Authenticate.
func (o *ServerOptions) Host(logger *slog.Logger) (host.Config, error) {
	config := host.Config{
		Addr: o.Address, Transports: o.Transports, Origins: o.Origins, AllowPlaintext: o.AllowPlaintext,
		TrustedProxies: o.TrustedProxies, PublicAddrs: o.PublicAddresses, MaxClients: o.MaxClients,
		MaxClientsPerAddr: o.MaxClientsPerAddress, Timeout: o.Timeout.Duration(), Logger: logger,
	}
	if o.TLSCertificate != "" || o.TLSKey != "" {
		pair, err := tls.X509KeyPair([]byte(o.TLSCertificate), []byte(o.TLSKey))
		if err != nil {
			return config, fmt.Errorf("the certificate and its key must both be given, as PEM text: %w", err)
		}
		config.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	return config, nil
}

// Dialer returns all of a client's settings, but for FixedSteps.
func (o *ClientOptions) Dialer(logger *slog.Logger) (connect.Dialer, error) {
	dialer := connect.Dialer{Transport: o.Transport, Config: afterimage.ClientConfig{
		Delay: o.Delay.Duration(), Present: o.Present, MaxExtrapolation: o.MaxExtrapolation.Duration(),
		InputRate: o.InputRate, MaxReplay: o.MaxReplay, SnapDistance: o.SnapDistance, MaxQueuedBytes: o.MaxQueuedBytes,
		MaxStateBytes: o.MaxStateBytes, ExactSchema: o.ExactSchema, Logger: logger,
	}}
	if o.Credentials != "" {
		dialer.Header = http.Header{"Authorization": {o.Credentials}}
	}
	if o.TrustedCertificates != "" {
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM([]byte(o.TrustedCertificates)) {
			return dialer, errors.New("the trusted certificates are not PEM text")
		}
		trusting := *join.Client
		trusting.Transport = &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true,
		}
		dialer.HTTPClient = &trusting
	}
	return dialer, nil
}
