// Package web serves a query.Database over HTTP: the JSON API, its OpenAPI file,
// metrics, and the explorer, a page that is embedded in the binary.
package web

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/netutil"

	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
)

// The limits on what clients can make the server hold. docs/serve.md lists them.
const (
	// MaxConnections leaves, of the usual 1,024 file descriptors, enough for shards.
	MaxConnections = 400
	// RequestTimeout covers the wait for a turn, and the work.
	RequestTimeout = 30 * time.Second
	// MaxAtOnce is how many questions are worked on at a time.
	MaxAtOnce = 16

	// Lists are held in memory until they are sent, so they take turns apart.
	maxListsAtOnce = 4
	maxListed      = 100_000

	// fewRows cost less to make than it costs to ask the database for its box.
	fewRows = 4096

	maxHeaderBytes = 16 << 10 // with the URL
	readTimeout    = 10 * time.Second
	writeTimeout   = RequestTimeout + 15*time.Second
	idleTimeout    = 30 * time.Second
	shutdownGrace  = time.Second
)

// A Port is a listener with its rules of access.
type Port struct {
	net.Listener
	access      Access
	certificate *x509.Certificate // nil for plain HTTP
}

// Listen opens a port. If a token would cross a network, the port speaks TLS.
func Listen(address string, access Access) (*Port, error) {
	if err := access.Check(address); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	port, err := newPort(listener, access)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return port, nil
}

// newPort goes by the address that was bound, whatever name it was asked for by.
func newPort(listener net.Listener, access Access) (*Port, error) {
	address := listener.Addr().String()
	port := &Port{Listener: netutil.LimitListener(listener, MaxConnections), access: access}
	if loopback, _ := rpc.CheckAddress(address); loopback || !access.needsToken() {
		return port, access.Check(address)
	}
	certificate, err := newCertificate()
	port.Listener = tls.NewListener(port.Listener, &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{certificate}})
	port.certificate = certificate.Leaf
	return port, err
}

// url is where a browser finds the explorer.
func (p *Port) url() string {
	page := url.URL{Scheme: "http", Host: p.Addr().String(), Path: "/"}
	if p.certificate != nil {
		page.Scheme = "https"
	}
	if net.ParseIP(page.Hostname()).IsUnspecified() {
		page.Host = net.JoinHostPort(hostname(), page.Port())
	}
	return page.String()
}

// Config says what to serve.
type Config struct {
	DB query.Lender
	// Metrics, if not nil, answers /metrics in place of the server's own.
	Metrics http.Handler
	Log     *slog.Logger
}

// Serve answers on the port until stop is called. Once stop has returned, nothing
// reads the database.
func (p *Port) Serve(config Config) (stop func()) {
	site := newSite(config)
	requests, cancel := context.WithCancel(context.Background())
	server := &http.Server{
		Handler: site.handler(p.access), MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
		BaseContext: func(net.Listener) context.Context { return requests },
		// A browser breaks off a handshake each time it doubts the certificate.
		ErrorLog: slog.NewLogLogger(config.Log.Handler(), slog.LevelDebug),
	}
	go func() { _ = server.Serve(p) }() // it ends only when stopped
	if p.certificate != nil {
		config.Log.Info("made a certificate", "sha256", fingerprint(p.certificate), "pin", pin(p.certificate))
	}
	config.Log.Info("serving HTTP", "address", p.Addr().String())
	config.Log.Info("explorer", "url", p.url(), "needs_token", p.access.needsToken())

	return func() {
		grace, done := context.WithTimeout(requests, shutdownGrace)
		defer done()
		_ = server.Shutdown(grace) // Close cuts off whatever is left
		cancel()
		_ = server.Close()
		site.questions.Shut()
		site.lists.Shut()
	}
}
