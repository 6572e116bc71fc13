package web

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/compute"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
)

var must = chomptest.Must

func solved(t *testing.T) query.Database { return solvedBox(t, 8, 10) }

func solvedBox(t *testing.T, rows, cols int) query.Database {
	t.Helper()
	box, err := lattice.NewBox(lattice.Board{Rows: rows, Cols: cols})
	must(t, err)
	list, err := compute.Box(t.Context(), box, 1<<30)
	must(t, err)
	db := query.InMemory(box, list)
	return db
}

// A faulty database lists its openings, and then fails, as do all its other answers.
type faulty struct {
	query.Database
	fault func(context.Context) error
}

func failing(t *testing.T, err error) faulty {
	return faulty{solved(t), func(context.Context) error { return err }}
}

func (f faulty) Status(ctx context.Context) (query.Status, error) {
	err := f.fault(ctx)
	if errors.Is(err, failure.ErrNotSolved) {
		return f.Database.Status(ctx) // an unfinished search has one
	}
	return query.Status{}, err
}

func (f faulty) Answer(ctx context.Context, _ []lattice.Position) ([]query.Result, error) {
	return []query.Result{{Err: f.fault(ctx)}}, nil
}

func (f faulty) Openings(ctx context.Context, fewest int, visit func(query.Opening) error) error {
	return errors.Join(f.Database.Openings(ctx, fewest, visit), f.fault(ctx))
}

func siteOver(db query.Database) *site {
	return newSite(Config{DB: query.Always(db), Log: slog.New(slog.DiscardHandler)})
}

func request(path string) *http.Request {
	return httptest.NewRequest(http.MethodGet, "http://localhost"+path, nil)
}

func respond(handler http.Handler, r *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, r)
	return response
}

func expect(t *testing.T, handler http.Handler, r *http.Request, status int, text string) *httptest.ResponseRecorder {
	t.Helper()
	response := respond(handler, r)
	if response.Code != status || !strings.Contains(response.Body.String(), text) {
		t.Errorf("%s %.80s: got %d %.300s, want %d and %s", r.Method, r.URL, response.Code, response.Body, status, text)
	}
	return response
}

func TestRequests(t *testing.T) {
	handler := siteOver(solved(t)).handler(Access{})
	const gale = `"winning_moves":[{"row":4,"col":9},{"row":5,"col":6}]}`
	for _, c := range []struct {
		path   string
		status int
		text   string
	}{
		{"/v1/positions/8x10", 200, gale},
		{"/v1/positions/2,1", 200, `{"position":[2,1],"outcome":"P","winning_moves":[]}`},
		{"/v1/positions/5+5+3", 200, `[5,5,3]`},
		{"/v1/positions/5;5;3", 200, `[5,5,3]`},
		{"/v1/positions/(5%C2%B2,%203)", 200, `[5,5,3]`},
		{"/v1/positions/0,2,3?notation=counts", 200, `[5,5,3]`},
		{"/v1/positions/3,2,0?notation=counts-tallest-first", 200, `[5,5,3]`},
		{"/v1/positions/", 400, "it is empty"},
		{"/v1/positions/3,5", 400, "did you mean 5,3"},
		{"/v1/positions/5/3.5", 400, "not a whole number"},
		{"/v1/positions/%ff", 400, "not a whole number"},
		{"/v1/positions/5^1000001", 400, "the limit is 1,000,000"},
		{"/v1/positions/5?notation=columns", 400, "choose rows or counts"},
		{"/v1/positions/11x11", 404, `"not_solved"`},
		{"/v1/positions/1000000x1000000", 404, `"not_solved"`},
		{"/v1/openings?min=2", 200, `[{"rows":8,"cols":10,` + gale + `]`},
		{"/v1/openings?min=3", 200, "[]\n"},
		{"/v1/openings?min_cols=2&max_cols=2", 200, `[{"rows":1,"cols":2,"winning_moves":[{"row":1,"col":2}]},{"rows":2,"cols":2,"winning_moves":[{"row":2,"col":2}]}]`},
		{"/v1/openings?min=-1", 400, "is negative"},
		{"/v1/openings?min=", 400, "not a whole number"},
		{"/v1/openings?min=1&min=2", 400, "more than once"},
		{"/v1/openings?min=%zz", 400, "malformed"},
		{"/v1/openings?minimum=2", 400, "unknown parameter"},
		{"/v1/openings?min_cols=3&max_cols=2", 400, "more than max_cols"},
		{"/v1/position/5", 404, `"unknown_path"`},
		{"/page/..%2Fapi.go", 404, `"unknown_path"`},
		{"/metrics", 200, `chomp_http_request_seconds_count{code="404",route="/v1/positions/{position...}"} 2`},
	} {
		expect(t, handler, request(c.path), c.status, c.text)
	}
	expect(t, handler, httptest.NewRequest(http.MethodPost, "http://localhost/v1/status", nil), 405, "read-only")
	expect(t, handler, httptest.NewRequest(http.MethodGet, "http://localhost/v1/status", strings.NewReader("x")), 400, "body")
}

func TestAnIncompleteListIsNeverASuccess(t *testing.T) {
	for _, c := range []struct {
		fault          error
		status, boards int
	}{
		{failure.NotSolved("not yet"), 404, 1},
		{failure.Damaged("a shard"), 500, 0},
		{query.ErrNoAnswer, 503, 0},
	} {
		response := expect(t, siteOver(failing(t, c.fault)).handler(Access{}), request("/v1/openings?min=2"), c.status, c.fault.Error())
		var body problem
		must(t, json.Unmarshal(response.Body.Bytes(), &body))
		if len(body.Openings) != c.boards {
			t.Errorf("%v: %d boards came with it, want %d", c.fault, len(body.Openings), c.boards)
		}
	}
}

func TestALongListMustBeNarrowed(t *testing.T) {
	db := solvedBox(t, 1, maxListed+1)
	handler := siteOver(db).handler(Access{})
	expect(t, handler, request("/v1/openings"), 400, "limit of 100,000 boards")
	expect(t, handler, request("/v1/openings?min_cols=100001"), 200, `[{"rows":1,"cols":100001,`)
}

func TestWorkIsBoundedInWidthAndTime(t *testing.T) {
	db := solved(t)
	synctest.Test(t, func(t *testing.T) {
		var atWork atomic.Int32
		handler := siteOver(faulty{db, func(ctx context.Context) error {
			atWork.Add(1)
			<-ctx.Done()
			return ctx.Err()
		}}).handler(Access{})
		const clients = 3 * MaxAtOnce
		statuses, began := make(chan int), time.Now()
		for range clients {
			go func() { statuses <- respond(handler, request("/v1/positions/5")).Code }()
		}
		if synctest.Wait(); atWork.Load() != MaxAtOnce {
			t.Errorf("%d requests are at work, want %d", atWork.Load(), MaxAtOnce)
		}
		expect(t, handler, request("/healthz"), 200, "ok")
		for range clients {
			if status := <-statuses; status != 503 || time.Since(began) != RequestTimeout {
				t.Errorf("got %d after %v of simulated time", status, time.Since(began))
			}
		}
	})
}
