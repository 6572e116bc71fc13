package place_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/place"
)

func digits(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader("0123456789"))
}

func wantDigits(ctx context.Context, t *testing.T, p place.Place) {
	t.Helper()
	got := make([]byte, 4)
	if err := p.ReadAt(ctx, "file", got, 2); err != nil || string(got) != "2345" {
		t.Errorf("read %q, %v", got, err)
	}
}

// A busyHost has no socket, so that minutes can pass on the clock of synctest.
type busyHost struct {
	until    time.Time
	refuse   http.HandlerFunc
	refusals atomic.Int32
}

func (h *busyHost) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	if time.Now().Before(h.until) {
		h.refusals.Add(1)
		h.refuse(recorder, r)
	} else {
		digits(recorder, r)
	}
	response := recorder.Result()
	response.Request = r
	return response, nil
}

func openBusy(t *testing.T, busyFor time.Duration, refuse http.HandlerFunc) (place.Place, *busyHost) {
	host := &busyHost{until: time.Now().Add(busyFor), refuse: refuse}
	place.SetTransport(t, host)
	return open(t, "http://127.0.0.1:1/db"), host
}

func TestABusyHostIsOutwaited(t *testing.T) {
	inFiveMinutes := time.Date(2000, 1, 1, 0, 5, 0, 0, time.UTC).Format(http.TimeFormat) // on synctest's clock
	for name, c := range map[string]struct {
		refuse       http.HandlerFunc
		mostRefusals int32
	}{
		"429": {reply(429, "", "Retry-After", "300"), 1},
		"403": {reply(403, "", "Retry-After", inFiveMinutes), 1},
		"503": {reply(503, ""), 40},
	} {
		synctest.Test(t, func(t *testing.T) {
			p, host := openBusy(t, 5*time.Minute, c.refuse)
			var said atomic.Value
			ctx := place.Outwaiting(t.Context(), func(cause error, _ time.Duration) { said.Store(cause.Error()) })
			var readers sync.WaitGroup
			readers.Go(func() { wantDigits(ctx, t, p) })
			if c.mostRefusals == 1 { // one who comes later waits too
				synctest.Wait()
				wantDigits(ctx, t, p)
			}
			readers.Wait()
			if notice := fmt.Sprint(said.Load()); !strings.Contains(notice, name) || host.refusals.Load() > c.mostRefusals {
				t.Errorf("%s: said %q, and was refused %d times", name, notice, host.refusals.Load())
			}
		})
	}
}

func TestAWaitHasAnEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		read := func(ctx context.Context, refuse http.HandlerFunc, most time.Duration) error {
			p, _ := openBusy(t, 24*time.Hour, refuse)
			began := time.Now()
			err := p.ReadAt(ctx, "file", make([]byte, 1), 0)
			if waited := time.Since(began); waited > most {
				t.Errorf("%v came after %v", err, waited)
			}
			return err
		}
		outwaiting := func(ctx context.Context) context.Context { return place.Outwaiting(ctx, func(error, time.Duration) {}) }
		aMinute := reply(429, "", "Retry-After", "60")
		wantError(t, read(outwaiting(t.Context()), reply(503, ""), 10*time.Minute), failure.ErrTryAgain, "503")
		wantError(t, read(outwaiting(t.Context()), reply(429, "", "Retry-After", "3600"), 0), failure.ErrTryAgain, "try again in 1h")
		wantError(t, read(t.Context(), aMinute, 0), failure.ErrTryAgain, "try again in 1m")

		ctx, interrupt := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, interrupt)
		wantError(t, read(outwaiting(ctx), aMinute, time.Second), context.Canceled)
		wantError(t, read(context.WithoutCancel(outwaiting(ctx)), aMinute, 0), failure.ErrTryAgain, "429")

		p, _ := openBusy(t, time.Second, reply(429, "", "Retry-After", "1"))
		wantDigits(t.Context(), t, p)
	})
}

func TestARedirectIsKeptUntilItExpires(t *testing.T) {
	var redirects, valid atomic.Int32
	valid.Store(1)
	signed := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != fmt.Sprint(valid.Load()) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		if _, _, hasPassword := r.BasicAuth(); hasPassword && r.Referer() == "" {
			t.Error("the password went to a kept redirect")
		}
		digits(w, r)
	})
	p := open(t, withPassword(serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, fmt.Sprint(signed, "/blob?", redirects.Add(1)), http.StatusFound)
	})))
	for want := range int32(2) {
		for range 3 {
			wantDigits(t.Context(), t, p)
		}
		if redirects.Load() != want+1 {
			t.Errorf("%d redirects, want %d", redirects.Load(), want+1)
		}
		valid.Add(1)
	}
}

func TestHostsThatIgnoreRange(t *testing.T) {
	var requests atomic.Int32
	p := open(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, "0123456789")
	}))
	wantDigits(t.Context(), t, p)
	wantDigits(t.Context(), t, p)
	wantError(t, p.ReadAt(t.Context(), "file", make([]byte, 2), 9), io.ErrUnexpectedEOF)
	if requests.Load() != 1 {
		t.Errorf("a small file took %d requests", requests.Load())
	}

	var warm atomic.Bool
	wantDigits(t.Context(), t, open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if warm.Swap(true) {
			digits(w, r)
		} else {
			reply(200, strings.Repeat("0", 200), "Content-Length", "99999999")(w, r)
		}
	})))
}

func TestWhatComesForAMissingFile(t *testing.T) {
	ranged := func(content string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
		}
	}
	for words, handler := range map[string]http.HandlerFunc{
		"403":             reply(403, secret),
		"<title>Sign in":  reply(200, "\n<!doctype html><title>Sign in"),
		"<title>Homepage": ranged("<html><title>Homepage" + strings.Repeat(" ", 1000)),
		"Git LFS":         ranged("version https://git-lfs.github.com/spec/v1\n"),
	} {
		p := open(t, serve(t, handler))
		_, _, err := p.Read(t.Context(), "file", 1<<20)
		wantError(t, err, fs.ErrNotExist, words)
		for _, offset := range []int64{500, 5000} {
			wantError(t, p.ReadAt(t.Context(), "file", make([]byte, 4), offset), fs.ErrNotExist, words)
		}
	}
	wantContent(t, open(t, serve(t, reply(200, "<html>"))), "index.html", "<html>")
	wantContent(t, open(t, serve(t, reply(200, "<\x00", "Content-Type", "text/html"))), "file", "<\x00")
}
