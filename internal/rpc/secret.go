package rpc

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/text/textfile"
)

// TokenVariable is the environment variable that may hold the token.
const TokenVariable = "CHOMP_TOKEN"

const (
	minTokenLength = 16
	maxTokenBytes  = 4096

	// Anyone who can connect sees the public key, and can test guesses against it.
	// The rounds make each guess cost about 30 ms.
	keyRounds = 200_000
	keySalt   = "chomp cluster key 1"
)

var (
	errOtherToken     = errors.New("the other end has a different token")
	errOtherOwnSecret = errors.New("the other end has no token, and a different secret")
)

// A Secret is what a cluster's processes share. From the token, each derives the
// same key pair, and accepts only a peer that proves in a TLS 1.3 handshake that
// it has that key. The token itself is not kept, and gRPC never sends it.
//
// A nil *Secret means plain text: for links inside a process, private sockets and serve.
type Secret struct {
	public      ed25519.PublicKey
	certificate tls.Certificate
	hash        [sha256.Size]byte // of the token
	own         bool              // see OrOwn
}

// LoadSecret reads the token from a file or, if file is "", from TokenVariable.
// It returns nil if neither is given.
func LoadSecret(file string) (*Secret, error) { return LoadSecretFrom(file, TokenVariable) }

// LoadSecretFrom is LoadSecret with another environment variable.
func LoadSecretFrom(file, variable string) (*Secret, error) {
	if file == "" {
		if token := os.Getenv(variable); token != "" {
			return NewSecret(token)
		}
		return nil, nil
	}
	f, err := os.Open(file)
	if err != nil {
		// The path is left out, in case it is the token given by mistake.
		return nil, failure.Input("cannot open the file that --token-file names: %w", errors.Unwrap(err))
	}
	defer func() { _ = f.Close() }()
	token, err := io.ReadAll(io.LimitReader(textfile.Decode(f), maxTokenBytes+1))
	if err != nil {
		return nil, failure.Input("cannot read the token: %w", err)
	}
	return NewSecret(string(token))
}

// NewSecret derives a Secret. Space around the token, and a byte order mark, do not count.
func NewSecret(token string) (*Secret, error) {
	if len(token) > maxTokenBytes {
		return nil, failure.Input("the token is longer than %d bytes", maxTokenBytes)
	}
	token = strings.TrimSpace(strings.TrimPrefix(token, "\uFEFF"))
	if n := utf8.RuneCountInString(token); n < minTokenLength {
		return nil, failure.Input("the token has %d characters, and needs at least %d", n, minTokenLength)
	}
	seed, err := pbkdf2.Key(sha256.New, token, []byte(keySalt), keyRounds, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	return secretOf(token, seed, false)
}

func secretOf(token string, seed []byte, own bool) (*Secret, error) {
	private := ed25519.NewKeyFromSeed(seed)
	s := &Secret{public: private.Public().(ed25519.PublicKey), hash: sha256.Sum256([]byte(token)), own: own}
	template := &x509.Certificate{NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}
	if own {
		template.Subject.CommonName = ownSubject
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, s.public, private)
	s.certificate = tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}
	return s, err
}

// isToken reports whether s comes from a token that the user gave.
func (s *Secret) isToken() bool { return s != nil && !s.own }

// Matches reports whether token is the Secret's. The time that it takes tells
// nothing of the right one, not even its length.
func (s *Secret) Matches(token string) bool {
	hash := sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(hash[:], s.hash[:]) == 1
}

// TLSConfig returns the settings for either end of a link.
func (s *Secret) TLSConfig() *tls.Config {
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{s.certificate},
		ClientAuth:   tls.RequireAnyClientCert,
		// There are no names or authorities to check. The key is pinned instead.
		InsecureSkipVerify:     true,
		VerifyConnection:       s.verify,
		SessionTicketsDisabled: true,
	}
}

func (s *Secret) verify(state tls.ConnectionState) error {
	if len(state.PeerCertificates) == 0 {
		return errOtherToken
	}
	peer := state.PeerCertificates[0]
	switch {
	case s != nil && s.public.Equal(peer.PublicKey):
		return nil
	case peer.Subject.CommonName == ownSubject:
		return errOtherOwnSecret
	}
	return errOtherToken
}
