package main

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"

	"github.com/chomp-cluster/chomp/internal/rpc"
)

const serveTestToken = "the token of the readers"

// A servedSite is a process with a gRPC port and an HTTP port.
type servedSite struct {
	*process
	grpc, url string
}

func serveOnLoopback(t testing.TB, environment []string, args ...string) servedSite {
	t.Helper()
	cmd := command(t, append(args, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")...)
	cmd.Env = append(cmd.Env, environment...)
	p := launch(t, cmd)
	return servedSite{p, p.awaitLog(`msg=listening address=(\S+) `), "http://" + p.awaitLog(`msg="serving HTTP" address=(\S+)\n`)}
}

// get returns the body of a response, which must have a status.
func (s servedSite) get(path, token string, status int) string {
	s.t.Helper()
	request, err := http.NewRequest(http.MethodGet, s.url+path, nil)
	must(s.t, err)
	if request.Close = true; token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	must(s.t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		s.t.Fatalf("%s: got %d %.500s (%v), want %d", path, response.StatusCode, body, err, status)
	}
	return string(body)
}

// agrees asks the directory, gRPC and HTTP the same things, and wants the same bytes.
func (s servedSite) agrees(db string) {
	s.t.Helper()
	positions := []string{"1", "5,5,3", "8x10", "10x8", "9 7 7 2", "3^10", "2,1"}
	var answers, openings string
	for _, position := range positions {
		answers += s.get("/v1/positions/"+url.PathEscape(position), "", 200)
	}
	for _, opening := range decodeLines[[]json.RawMessage](s.t, s.get("/v1/openings?min=1", "", 200))[0] {
		openings += string(opening) + "\n"
	}
	for overHTTP, args := range map[string][]string{
		answers:                      append([]string{"query"}, positions...),
		openings:                     {"openings", "--min", "1"},
		s.get("/v1/status", "", 200): {"status"},
	} {
		for _, source := range []string{"--db=" + db, "--server=" + s.grpc} {
			if got := run(s.t, append(args, source, "--json")...).expect(s.t, 0).stdout; got != overHTTP {
				s.t.Errorf("%s %s gives\n%s\nand HTTP gives\n%s", args[0], source, got, overHTTP)
			}
		}
	}
}

func TestServeAgreesWithTheCommandLine(t *testing.T) {
	db := solved(t, "8x10", "--block-size", "2000")
	before := fingerprint(t, db)
	site := serveOnLoopback(t, nil, "serve", "--db", db)
	site.agrees(db)

	conn, err := rpc.Connect(rpc.TCP(site.grpc), nil)
	must(t, err)
	defer func() { _ = conn.Close() }()
	health, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	if health.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		t.Errorf("health: %v, %v", health, err)
	}
	reflection, err := grpc_reflection_v1.NewServerReflectionClient(conn).ServerReflectionInfo(t.Context())
	must(t, err)
	must(t, reflection.Send(&grpc_reflection_v1.ServerReflectionRequest{MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_ListServices{}}))
	services, err := reflection.Recv()
	if list := services.String(); !strings.Contains(list, "chomp.v1.Query") || strings.Count(list, "chomp.v1.") != 1 {
		t.Errorf("Query should be the only service of chomp's: %s, %v", list, err)
	}
	must(t, reflection.CloseSend())

	site.signal(os.Interrupt)
	site.wait().expect(t, 0)
	if fingerprint(t, db) != before {
		t.Error("serve changed the directory")
	}
}

func TestServeOutlastsASearch(t *testing.T) {
	db := solved(t, "8x9")
	search := serveOnLoopback(t, nil, "coordinator", "8x10", "--db", db, "--stay")
	site := serveOnLoopback(t, nil, "serve", "--db", db)
	for _, s := range []servedSite{search, site} {
		s.get("/v1/positions/8x9", "", 200)
		s.get("/v1/positions/8x10", "", 404)
		if body := s.get("/v1/openings", "", 404); !strings.Contains(body, `{"rows":8,"cols":9,`) {
			t.Errorf("the solved boards are missing: %s", body)
		}
	}
	worker := start(t, "worker", "--join", search.grpc, "--data", newPath(t))
	eventually(t, "the result", func() bool { return search.stdout.String() != "" })
	answer := search.get("/v1/positions/8x10", "", 200)
	search.signal(os.Interrupt)
	search.wait().expect(t, 0)
	worker.kill()

	if got := site.get("/v1/positions/8x10", "", 200); got != answer {
		t.Errorf("the files give %s, and the coordinator gave %s", got, answer)
	}
	site.agrees(db)
}

func TestServeNamesDamage(t *testing.T) {
	db := solved(t, "8x10", "--shards", "1")
	shard := shardsOf(t, db)[0]
	must(t, os.Truncate(shard, 0))
	site := serveOnLoopback(t, nil, "serve", "--db", db)
	for path, status := range map[string]int{"/v1/positions/5,5,3": 500, "/v1/openings": 500, "/v1/status": 200} {
		if body := site.get(path, "", status); !strings.Contains(body, filepath.Base(shard)) {
			t.Errorf("%s does not name the shard: %s", path, body)
		}
	}
}

func TestServeTokens(t *testing.T) {
	db, file := solved(t, "4x5"), filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(file, []byte(serveTestToken+"\n"), 0o600))
	cluster, own := []string{"CHOMP_TOKEN=" + serveTestToken}, []string{"CHOMP_SERVE_TOKEN=" + serveTestToken}
	for name, c := range map[string]struct {
		environment, args  []string
		openHTTP, openGRPC bool
	}{
		"a file":              {nil, []string{"serve", "--db", db, "--token-file", file}, false, false},
		"its own variable":    {own, []string{"serve", "--db", db}, false, false},
		"the cluster's":       {cluster, []string{"serve", "--db", db}, true, true},
		"public":              {own, []string{"serve", "--db", db, "--public"}, true, false},
		"coordinator":         {cluster, []string{"coordinator", "4x5"}, false, false},
		"public coordinator ": {cluster, []string{"coordinator", "4x5", "--public"}, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			site := serveOnLoopback(t, c.environment, append(c.args, "--log-level", "debug")...)
			stranger := map[bool]int{true: 200, false: 401}[c.openHTTP]
			for _, path := range []string{"/", "/v1/status", "/metrics"} {
				site.get(path, "", stranger)
				site.get(path, serveTestToken+" not", stranger)
				site.get(path, serveTestToken, 200)
			}
			if body := site.get("/healthz", "", 200); body != "ok\n" {
				t.Errorf("/healthz tells %q", body)
			}
			if tokenless := run(t, "status", "--server", site.grpc); c.openGRPC {
				tokenless.expect(t, 0)
				site.awaitLog("does not use the cluster's")
			} else {
				tokenless.expect(t, 1, "needs a token")
				run(t, "status", "--server", site.grpc, "--token-file", file).expect(t, 0, "4x5")
			}
			if strings.Contains(site.stderr.String(), serveTestToken) {
				t.Error("the token is in the log")
			}
		})
	}
}

func TestServeRefusals(t *testing.T) {
	// With no database, a guard that failed would still open no port.
	for _, flag := range []string{"--listen", "--http"} {
		cmd := command(t, "serve", flag, ":0")
		cmd.Env = append(cmd.Env, "CHOMP_TOKEN="+serveTestToken)
		launch(t, cmd).wait().expect(t, 2, "not a loopback address", "--public", "does not use the cluster's")
		run(t, "serve", flag, "7480").expect(t, 2, "HOST:PORT")
	}
	run(t, "serve").expect(t, 2, "no chomp-* database")
	run(t, "coordinator", "4x5", "--public").expect(t, 2, "needs --http")
}

func TestServeHoldsUpNoWriterAndFollowsEach(t *testing.T) {
	t.Parallel()
	db := solved(t, "8x8")
	site := serveOnLoopback(t, nil, "serve", "--db", db)
	comesToShow := func(text string) {
		t.Helper()
		eventually(t, text, func() bool { return strings.Contains(site.get("/v1/status", "", 200), text) })
	}
	site.get("/v1/positions/8x10", "", 404)
	comesToShow(solveKnown(t, "8x10", db).Digest)
	site.agrees(db)

	must(t, os.Remove(shardsOf(t, db)[0]))
	run(t, "repair", "--db", db).expect(t, 0)
	comesToShow(`"repair"`)
	site.agrees(db)

	replacement := newPath(t)
	digest := solveKnown(t, "9x10", replacement).Digest
	must(t, errors.Join(os.Rename(db, newPath(t)), os.Rename(replacement, db)))
	comesToShow(digest)
	site.agrees(db)
}
