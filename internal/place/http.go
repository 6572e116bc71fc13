package place

// This file holds what a web server and a bucket share.

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/chomp-cluster/chomp/internal/failure"
)

const requestsAtOnce = 64

var silence = 30 * time.Second

// Tune makes a transport give up on a connection that moves no byte for a while. It speaks
// only HTTP/1, where one request's traffic cannot hide the silence of another.
func Tune(t *http.Transport) {
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: silence}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn, silence}, nil
	}
	t.Proxy, t.ForceAttemptHTTP2, t.DisableCompression = http.ProxyFromEnvironment, false, true
	t.MaxConnsPerHost, t.MaxIdleConnsPerHost = requestsAtOnce, requestsAtOnce
}

// watchedConn moves both deadlines at each call, so an upload extends the wait for its reply.
type watchedConn struct {
	net.Conn
	silence time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence)) // fails only when closed, as Read then does
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Write(p)
}

// ErrShort is the io.ErrUnexpectedEOF of ReadAt.
var ErrShort = fmt.Errorf("the file is too short: %w", io.ErrUnexpectedEOF)

// NetworkError describes a request that got no whole reply. It keeps only the cause's
// text, so that a cut connection is never taken for a short file.
func NetworkError(err error) error {
	var request *url.Error
	if errors.As(err, &request) {
		err = request.Err // a redirect's URL may hold a token
	}
	var certificate *tls.CertificateVerificationError
	if errors.As(err, &certificate) || errors.Is(err, http.ErrSchemeMismatch) {
		return err
	}
	return failure.TryAgain("the connection failed: %s", err.Error())
}

// Absent is fs.ErrNotExist from a host that does not plainly say so. It tells what came instead.
type Absent string

func (a Absent) Error() string { return string(a) }
func (Absent) Unwrap() error   { return fs.ErrNotExist }

// StatusError describes a reply that is no success.
func StatusError(response *http.Response, reason string) error {
	code, retryAfter := response.StatusCode, response.Header.Get("Retry-After")
	err := fmt.Errorf("the server answered %d %s", code, reason)
	switch {
	case code == http.StatusRequestedRangeNotSatisfiable:
		return ErrShort
	case code == http.StatusTooManyRequests, code == http.StatusServiceUnavailable, retryAfter != "":
		until, _ := http.ParseTime(retryAfter) // without one, the pauses are ours
		if seconds, err := strconv.ParseUint(retryAfter, 10, 32); err == nil {
			until = time.Now().Add(time.Duration(seconds) * time.Second)
		}
		return &busyError{err, until}
	case code == http.StatusRequestTimeout, code >= 500 && code != http.StatusNotImplemented:
		return failure.Mark(failure.ErrTryAgain, err)
	}
	return err
}

// errIgnoresRange may pass: a cache that is cold sends the whole file once.
var errIgnoresRange = failure.TryAgain("the server ignores Range requests; use one that honours them, or copy the files to a directory")

// RangeHeader asks for the bytes that fill p.
func RangeHeader(p []byte, offset int64) string {
	return fmt.Sprintf("bytes=%d-%d", offset, offset+int64(len(p))-1)
}

// ReadRange fills p from the reply to RangeHeader, unless that holds other bytes.
func ReadRange(response *http.Response, p []byte, offset int64) error {
	if err := checkEncoding(response); err != nil {
		return err
	}
	sent, length := response.Header.Get("Content-Range"), response.ContentLength
	var first, last int64
	var size string
	_, err := fmt.Sscanf(sent, "bytes %d-%d/%s", &first, &last, &size)
	wantedLast := offset + int64(len(p)) - 1
	switch {
	case sent == "" && length == 0: // servers that honour Range still send an empty file whole
		return ErrShort
	case sent == "":
		return errIgnoresRange
	case err == nil && first == offset && last < wantedLast && size == strconv.FormatInt(last+1, 10):
		return ErrShort
	case err != nil || first != offset || last != wantedLast || length >= 0 && length != int64(len(p)):
		return fmt.Errorf("the server answered %s with another range, %q", RangeHeader(p, offset), sent)
	}
	if _, err := io.ReadFull(response.Body, p); err != nil {
		return NetworkError(err)
	}
	return nil
}

// ReadWhole returns a reply's body, which must be a whole file of at most limit bytes.
func ReadWhole(response *http.Response, limit int64) ([]byte, error) {
	if err := checkEncoding(response); err != nil {
		return nil, err
	}
	content, err := readUpTo(response.Body, limit)
	if err != nil && !errors.Is(err, failure.ErrDamaged) {
		return nil, NetworkError(err)
	}
	return content, err
}

func checkEncoding(response *http.Response) error {
	encoding := response.Header.Get("Content-Encoding")
	if encoding != "" && encoding != "identity" {
		return fmt.Errorf("the server sends the file with Content-Encoding %q; it must send it unchanged", encoding)
	}
	return nil
}

func readUpTo(r io.Reader, limit int64) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, min(limit, math.MaxInt64-1)+1))
	if int64(len(content)) > limit {
		return nil, failure.Damaged("the file is longer than %d bytes", limit)
	}
	return content, err
}
