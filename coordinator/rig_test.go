package coordinator_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"

	"github.com/chomp-cluster/chomp/coordinator"
	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/check"
	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/search"
	"github.com/chomp-cluster/chomp/worker"
)

var (
	must  = chomptest.Must
	board = lattice.Board{Rows: 8, Cols: 10}
)

// A rig is a coordinator on links in memory. It runs in a synctest bubble, where a
// timeout takes no time: the clock jumps whenever every goroutine waits.
type rig struct {
	*coordinator.Coordinator
	t      *testing.T
	path   string
	store  string // "" for none
	config coordinator.Config
	log    logBuffer
	close  func() // ends the coordinator, as its process would

	mu     sync.Mutex
	link   *bufconn.Listener
	caller netip.Addr        // where the next connection seems to come from
	tamper func(message any) // sees every streamed message, in both directions
}

// withRig runs a test on a new search.
func withRig(t *testing.T, config coordinator.Config, test func(t *testing.T, r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, path: t.TempDir(), config: config, caller: netip.MustParseAddr("192.0.2.1"), tamper: func(any) {}}
		r.start()
		t.Cleanup(func() {
			r.close()
			if t.Failed() {
				t.Log(r.log.String())
			}
		})
		test(t, r)
	})
}

func (r *rig) start() {
	setup, err := search.Prepare(r.t.Context(), search.Request{Board: board, Path: r.path, Store: r.store, BlockSize: 8000, Threads: 2, Cluster: true, NoCollect: r.config.NoCollect})
	must(r.t, err)
	results, err := catalog.Claim(r.t.Context(), r.path, setup.Identity, catalog.Options{Store: r.store})
	must(r.t, err)
	r.config.Results, r.config.Choice, r.config.Log = results, setup.Choice, slog.New(slog.NewTextHandler(&r.log, nil))
	r.config.Cluster, r.config.Stopwatch, r.config.CheckAdopted = true, machine.StartStopwatch(), check.Breach
	c, err := coordinator.New(r.config)
	must(r.t, err)
	server := rpc.NewServer(nil, grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
		return handle(service, tamperedStream{stream, r})
	}))
	c.Register(server)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Coordinator, r.link = c, bufconn.Listen(1<<16)
	listener := callerListener{r.link, r}
	go func() { _ = server.Serve(listener) }() // it ends only when stopped
	r.close = sync.OnceFunc(func() {
		c.Close()
		synctest.Wait() // for the last words to reach the workers
		server.Stop()
		if err := results.Leave(); err != nil && c.Err() == nil {
			r.t.Error(err)
		}
	})
}

func (r *rig) restart() {
	r.close()
	r.start()
}

func (r *rig) dial(ctx context.Context) (net.Conn, error) {
	r.mu.Lock()
	link := r.link
	r.mu.Unlock()
	return link.DialContext(ctx)
}

func (r *rig) connect() *grpc.ClientConn {
	conn, err := rpc.Connect(r.dial, nil)
	must(r.t, err)
	r.t.Cleanup(func() { must(r.t, conn.Close()) })
	return conn
}

func (r *rig) callFrom(host string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.caller = netip.MustParseAddr(host)
}

// tamperOnce offers messages to change until it says that it has changed one.
func (r *rig) tamperOnce(change func(message any) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	done := false
	r.tamper = func(message any) { done = done || change(message) }
}

type tamperedStream struct {
	grpc.ServerStream
	r *rig
}

func (s tamperedStream) offer(message any) {
	s.r.mu.Lock()
	defer s.r.mu.Unlock()
	s.r.tamper(message)
}

func (s tamperedStream) SendMsg(message any) error {
	s.offer(message)
	return s.ServerStream.SendMsg(message)
}

func (s tamperedStream) RecvMsg(message any) error {
	err := s.ServerStream.RecvMsg(message)
	if err == nil {
		s.offer(message)
	}
	return err
}

// A callerListener gives its connections an IP address, which is only a label.
type callerListener struct {
	net.Listener
	r *rig
}

type callerConn struct {
	net.Conn
	from net.Addr
}

func (c callerConn) RemoteAddr() net.Addr { return c.from }

func (l callerListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	l.r.mu.Lock()
	defer l.r.mu.Unlock()
	return callerConn{conn, net.TCPAddrFromAddrPort(netip.AddrPortFrom(l.r.caller, 50000))}, err
}

// startWorker runs a real worker, which has no port for peers. wait returns how it ended.
func (r *rig) startWorker(name string) (wait func() error) {
	return r.startWorkerIn(name, r.t.TempDir())
}

func (r *rig) startWorkerIn(name, data string) (wait func() error) {
	config := worker.Config{
		Coordinator: "head:7420", Dial: r.dial, WaitTimeout: time.Minute, Data: data,
		Name: name, Threads: 1, Memory: 1 << 30, Log: slog.New(slog.DiscardHandler),
	}
	// The limit turns a worker that never ends into an error.
	ctx, cancel := context.WithTimeout(r.t.Context(), 10*time.Minute)
	ended := make(chan error, 1)
	go func() {
		defer cancel()
		ended <- errors.Join(worker.Run(ctx, config), ctx.Err())
	}()
	wait = sync.OnceValue(func() error { return <-ended })
	r.t.Cleanup(func() { _ = wait() })
	return wait
}

// wait is Wait, with a limit: the clock of a bubble would otherwise run for ever.
func (r *rig) wait() error {
	ctx, cancel := context.WithTimeout(r.t.Context(), 5*time.Minute)
	defer cancel()
	return r.Wait(ctx)
}

// expectSolved waits for the end of the search, and checks its answers.
func (r *rig) expectSolved() {
	r.t.Helper()
	must(r.t, r.wait())
	status, want := r.Status(), known.Totals(board.Rows, board.Cols)
	if status.State != query.Done || status.Digest != want.Digest || status.Disputed != "" {
		r.t.Fatalf("want a finished search with digest %s, got %+v", want.Digest, status)
	}
}

// workers returns the rows of the status, by name.
func (r *rig) workers() map[string]query.WorkerStatus {
	synctest.Wait()
	rows := map[string]query.WorkerStatus{}
	for _, row := range r.Status().Workers {
		rows[row.Name] = row
	}
	return rows
}

// metric returns the value of a series, or "" if there is none.
func (r *rig) metric(series string) string {
	synctest.Wait()
	page := httptest.NewRecorder()
	r.Metrics().ServeHTTP(page, httptest.NewRequest("GET", "/metrics", nil))
	_, rest, _ := strings.Cut(page.Body.String(), "\n"+series+" ")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (r *rig) logged(text string) bool {
	synctest.Wait()
	return strings.Contains(r.log.String(), text)
}
