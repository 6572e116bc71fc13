package place_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/place"
)

func serve(t *testing.T, handler http.HandlerFunc) (address string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func withPassword(address string) string {
	return strings.Replace(address, "://", "://me:"+secret+"@", 1)
}

func TestWebServerConforms(t *testing.T) {
	root := t.TempDir()
	p := open(t, withPassword(serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		if password != secret || r.Header.Get("Range") == "" && r.Header.Get("Cache-Control") != "no-cache" {
			t.Errorf("request with %v", r.Header)
		}
		http.FileServer(http.Dir(root)).ServeHTTP(w, r)
	}))+"/my%20db/")
	conformsForReading(t, open(t, root+"/my db"), p)
	wantError(t, create(t, p, "new", "x"), nil, "read-only")
	err := p.Replace(t.Context(), "new", nil, "")
	wantError(t, err, nil, "read-only")
	wantError(t, p.Delete(t.Context(), "digits"), nil, "read-only")
	_, err = p.List(t.Context(), "")
	wantError(t, err, errors.ErrUnsupported)
}

func reply(code int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Last-Modified", time.Unix(0, 0).UTC().Format(http.TimeFormat))
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
}

func TestBadReplies(t *testing.T) {
	const ranged = "Content-Range"
	for words, c := range map[string]struct {
		handler http.HandlerFunc
		kind    error
	}{
		"507":            {reply(507, ""), failure.ErrTryAgain},
		"401":            {reply(401, secret), nil},
		"unexpected EOF": {reply(206, "23", ranged, "bytes 2-5/10", "Content-Length", "4"), failure.ErrTryAgain},
		"ignores Range":  {reply(200, strings.Repeat("0", 200), "Content-Length", "99999999"), failure.ErrTryAgain},
		"bytes 0-3":      {reply(206, "0123", ranged, "bytes 0-3/10"), nil},
		"bytes 2-3":      {reply(206, "23", ranged, "bytes 2-3/10"), nil},
		"another range":  {reply(206, "0123456789", ranged, "bytes 2-5/10"), nil},
		"gzip":           {reply(206, "zzzz", ranged, "bytes 2-5/10", "Content-Encoding", "gzip"), nil},
	} {
		address := serve(t, c.handler)
		useS3(t, address)
		for _, p := range []place.Place{open(t, withPassword(address)), open(t, "s3://bucket")} {
			t.Run(words, func(t *testing.T) {
				wantError(t, p.ReadAt(t.Context(), "file", make([]byte, 4), 2), c.kind, words, "file", p.String())
			})
		}
	}
}

func TestReadOutlastsAHiccup(t *testing.T) {
	replies := []http.HandlerFunc{reply(500, ""), reply(429, ""), reply(200, "wh", "Content-Length", "5"), reply(200, "whole")}
	var requests atomic.Int32
	p := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) { replies[requests.Add(1)-1](w, r) }))
	wantContent(t, p, "file", "whole")
}

func TestUnreachableServers(t *testing.T) {
	place.SetSilence(t, 20*time.Millisecond)
	closed := httptest.NewServer(nil)
	closed.Close()
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	stalled := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	for _, address := range []string{closed.URL, silent, stalled} {
		useS3(t, address)
		for _, p := range []place.Place{open(t, withPassword(address)), open(t, "s3://bucket")} {
			_, _, err := p.Read(t.Context(), "file", 1)
			wantError(t, err, failure.ErrTryAgain, "connection failed", address)
		}
	}
}

// trickle is a source that takes a while over every piece.
type trickle struct{ pieces int }

func (s *trickle) Read(p []byte) (int, error) {
	if s.pieces == 0 {
		return 0, io.EOF
	}
	s.pieces--
	time.Sleep(20 * time.Millisecond)
	return len(p), nil
}

func TestAnUploadMayOutlastTheSilenceLimit(t *testing.T) {
	place.SetSilence(t, 500*time.Millisecond)
	address := serve(t, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
	transport := new(http.Transport)
	place.Tune(transport)
	response, err := (&http.Client{Transport: transport}).Post(address, "", &trickle{pieces: 35})
	must(t, err)
	must(t, response.Body.Close())
}

func TestManyRequestsRunAtOnceOnKeptConnections(t *testing.T) {
	const atOnce = 64
	var arrived, readers sync.WaitGroup
	var clients sync.Map
	var connections atomic.Int32
	p := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, known := clients.LoadOrStore(r.RemoteAddr, true); !known && connections.Add(1) <= atOnce {
			arrived.Done()
		}
		arrived.Wait()
		reply(206, "x", "Content-Range", "bytes 0-0/1")(w, r)
	}))
	arrived.Add(atOnce)
	for range 4 * atOnce {
		readers.Go(func() {
			if err := p.ReadAt(t.Context(), "file", make([]byte, 1), 0); err != nil {
				t.Error(err)
			}
		})
	}
	readers.Wait()
	if connections.Load() != atOnce {
		t.Errorf("%d connections, want %d", connections.Load(), atOnce)
	}
}
