package web

import (
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/web/page"
)

//go:embed openapi.json
var files embed.FS

// The system's table is not asked: on Windows it may call scripts plain text.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".json": "application/json",
	".svg":  "image/svg+xml",
}

// contentPolicy makes browsers hold the page to its promises: it loads nothing from
// outside, and never turns text into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

type site struct {
	Config
	questions, lists *rpc.Gate
	kept             keptOpenings
	requests         *prometheus.HistogramVec
}

func newSite(config Config) *site {
	s := &site{Config: config, questions: rpc.NewGate(MaxAtOnce), lists: rpc.NewGate(maxListsAtOnce)}
	s.kept = keptOpenings{turn: rpc.NewGate(1)}
	s.requests = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "chomp_http_request_seconds", Help: "Time taken over HTTP requests.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
	}, []string{"route", "code"})
	if s.Metrics == nil {
		registry := prometheus.NewRegistry()
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), s.requests)
		s.Metrics = promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: MaxAtOnce})
	}
	return s
}

// routes maps each pattern to its handler. A test holds openapi.json against it.
func (s *site) routes() map[string]http.Handler {
	return map[string]http.Handler{
		"/v1/positions/{position...}": s.endpoint(s.questions, position, "notation"),
		"/v1/openings":                s.endpoint(s.lists, s.openings, "min", "min_cols", "max_cols"),
		"/v1/status":                  s.endpoint(s.questions, status),
		"/metrics":                    s.Metrics,
		"/healthz":                    http.HandlerFunc(sendHealth),
		"/openapi.json":               http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { sendFile(w, files, "openapi.json") }),
		"/{$}":                        http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { sendFile(w, page.Files, "index.html") }),
		"/page/{file}":                http.HandlerFunc(sendPartOfPage),
	}
}

func (s *site) handler(access Access) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", access.guard(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { refusePath(w) })))
	for pattern, handler := range s.routes() {
		if handler = onlyReads(handler); pattern != "/healthz" {
			handler = access.guard(handler)
		}
		mux.Handle(pattern, promhttp.InstrumentHandlerDuration(s.requests.MustCurryWith(prometheus.Labels{"route": pattern}), handler))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store") // the next server on this port may have another database
		mux.ServeHTTP(w, r)
	})
}

func onlyReads(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			w.Header().Set("Allow", "GET, HEAD")
			refuse(w, readOnly, "this server is read-only: use GET")
		case r.ContentLength != 0:
			refuse(w, badInput, "a request may not have a body")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func sendHealth(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain")
	fmt.Fprintln(w, "ok")
}

func sendPartOfPage(w http.ResponseWriter, r *http.Request) {
	sendFile(w, page.Files, r.PathValue("file"))
}

func sendFile(w http.ResponseWriter, from fs.FS, name string) {
	content, err := fs.ReadFile(from, name)
	if err != nil {
		refusePath(w)
		return
	}
	w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	_, _ = w.Write(content) // only a client that has left makes it fail
}

func refusePath(w http.ResponseWriter) {
	refuse(w, unknownPath, "there is no such path; /openapi.json lists them")
}
