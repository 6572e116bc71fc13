package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func TestHostsAsTheyAre(t *testing.T) {
	t.Parallel()
	db := solved(t, "8x10")
	// host serves the database, except where fault has answered.
	host := func(fault func(http.ResponseWriter, *http.Request) (answered bool)) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !fault(w, r) {
				http.FileServer(http.Dir(db)).ServeHTTP(w, r)
			}
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	busy := func(refusals int32, retryAfter string) string {
		var requests atomic.Int32
		return host(func(w http.ResponseWriter, _ *http.Request) bool {
			refuses := requests.Add(1) <= refusals
			if refuses {
				w.Header().Set("Retry-After", retryAfter)
				w.WriteHeader(http.StatusTooManyRequests)
			}
			return refuses
		})
	}
	// replacing sends a text for the files with a prefix, and for those that are missing.
	replacing := func(prefix string, code int, text string) string {
		return host(func(w http.ResponseWriter, r *http.Request) bool {
			_, err := os.Stat(filepath.Join(db, r.URL.Path))
			replaces := err != nil || strings.HasPrefix(r.URL.Path, prefix)
			if replaces {
				w.WriteHeader(code)
				fmt.Fprint(w, text)
			}
			return replaces
		})
	}
	const answer, page = "2 winning moves", "<!doctype html><title>Welcome</title>"

	run(t, "query", "8x10", "--db", busy(1, "1")).expect(t, 0, answer, "429", "waiting 1s")
	waiting := start(t, "query", "8x10", "--db", busy(100, "500"))
	waiting.awaitLog("waiting 8m20s")
	waiting.signal(os.Interrupt)
	waiting.wait().expect(t, exitInterrupted)
	serving := start(t, "serve", "--db", busy(100, "500"), "--http", "127.0.0.1:0", "--log-format", "json")
	serving.awaitLog(`"pause":"8m20s"`)
	serving.signal(os.Interrupt)
	serving.wait()

	ignoresRange := host(func(_ http.ResponseWriter, r *http.Request) bool {
		r.Header.Del("Range")
		return false
	})
	for _, address := range []string{ignoresRange, replacing("/none", 403, ""), replacing("/none", 200, page), replacing("/none", 200, "{}")} {
		run(t, "query", "8x10", "--db", address).expect(t, 0, answer)
		run(t, "verify", "--db", address).expect(t, 0)
	}
	run(t, "query", "8x10", "--db", replacing("/summary", 200, page)).expect(t, 2, "a web page", "Welcome")
	run(t, "query", "8x10", "--db", replacing("/summary", 403, "")).expect(t, 2, "403")
	run(t, "query", "8x10", "--db", replacing("/summary", 200, "No such record")).expect(t, 2, "No such record")
	run(t, "query", "8x10", "--db", replacing("/shard-", 200, page)).expect(t, 3, "missing", "Welcome")
}
