// Package rpc listens and dials: mutual TLS from a shared token or, on loopback,
// from a secret of the user's own.
package rpc

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	"github.com/chomp-cluster/chomp/internal/failure"
)

const (
	pingEvery      = 10 * time.Second // the least that gRPC's client allows
	connectTimeout = 3 * time.Second
	// JoinTimeout also covers finding the address: each silent name server costs 5 s.
	JoinTimeout = 30 * time.Second
)

// A Dialer opens a connection to one server.
type Dialer func(ctx context.Context) (net.Conn, error)

// TCP returns the Dialer of a host and port. It ignores proxy settings, which
// compute clusters often have for the outside world.
func TCP(address string) Dialer {
	return func(ctx context.Context) (net.Conn, error) {
		// A Dialer's Timeout would cover the look-up too.
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		hosts, err := net.DefaultResolver.LookupHost(ctx, cmp.Or(host, "localhost"))
		for _, host := range hosts {
			var conn net.Conn
			conn, err = (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", net.JoinHostPort(host, port))
			if err == nil {
				return conn, nil
			}
		}
		return nil, err
	}
}

// CheckAddress refuses what is not HOST:PORT, and reports whether it is loopback.
func CheckAddress(address string) (loopback bool, err error) {
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return false, failure.Input("address %q: write it as HOST:PORT, such as 127.0.0.1:7420", address)
	}
	return host == "localhost" || net.ParseIP(host).IsLoopback(), nil
}

// RequireSecret refuses an address beyond loopback unless the secret is a token.
func RequireSecret(address string, secret *Secret) error {
	loopback, err := CheckAddress(address)
	if err == nil && !loopback && !secret.isToken() {
		return failure.Input("%s is not a loopback address, so it needs the cluster's token: give --token-file or set %s", address, TokenVariable)
	}
	return err
}

// Listen opens a TCP port for a cluster's process.
func Listen(address string, secret *Secret) (net.Listener, error) {
	if err := RequireSecret(address, secret); err != nil {
		return nil, err
	}
	return net.Listen("tcp", address)
}

func (s *Secret) credentials() credentials.TransportCredentials {
	if s == nil {
		return insecure.NewCredentials()
	}
	return credentials.NewTLS(s.TLSConfig())
}

// NewServer returns a gRPC server with health and reflection. Its Stop waits for
// the handlers, which may be using a directory.
func NewServer(secret *Secret, options ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(append([]grpc.ServerOption{
		grpc.Creds(secret.credentials()),
		grpc.WaitForHandlers(true),
		grpc.ConnectionTimeout(connectTimeout),
		grpc.MaxConcurrentStreams(256),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingEvery, Timeout: pingEvery}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingEvery / 2, PermitWithoutStream: true}),
	}, options...)...)
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	reflection.Register(server)
	return server
}

// Stop gives calls in progress a moment to end, and then cuts them off.
func Stop(server *grpc.Server) {
	cutOff := time.AfterFunc(time.Second, server.Stop)
	defer cutOff.Stop()
	server.GracefulStop()
}

// Connect returns a client connection, which dials when it is first used.
func Connect(dial Dialer, secret *Secret) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///chomp",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return dial(ctx) }),
		grpc.WithTransportCredentials(secret.credentials()),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingEvery, Timeout: pingEvery}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 2 * time.Second},
			MinConnectTimeout: JoinTimeout,
		}),
	)
}

var errAnotherUser = errors.New("runs under the secret of another user or machine")

// TokenMismatch tries a TLS handshake with a server that could not be called, and
// returns an error if the tokens are to blame. gRPC reports that just as it does a
// server that is down.
func TokenMismatch(ctx context.Context, address string, dial Dialer, secret *Secret) error {
	conn, err := dial(ctx)
	if err != nil {
		return nil // the server is down, which says nothing about tokens
	}
	defer func() { _ = conn.Close() }()
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	probe := &tls.Config{MinVersion: tls.VersionTLS13, NextProtos: []string{"h2"}, InsecureSkipVerify: true, VerifyConnection: secret.verify}
	err = tls.Client(conn, probe).HandshakeContext(ctx)
	_, plainText := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case errors.Is(err, errOtherToken) && secret.isToken():
		return fmt.Errorf("%s has a different token", address)
	case errors.Is(err, errOtherToken):
		return fmt.Errorf("%s needs a token: give --token-file or set %s", address, TokenVariable)
	case (plainText || errors.Is(err, errOtherOwnSecret)) && secret.isToken():
		return fmt.Errorf("%s runs without a token, and this process was given one", address)
	case errors.Is(err, errOtherOwnSecret):
		return fmt.Errorf("%s %w: to share a search, give each process the same --token-file", address, errAnotherUser)
	case plainText && secret != nil:
		return fmt.Errorf("%s is not a coordinator, or is of an earlier release and needs a token at both ends", address)
	}
	return nil
}
