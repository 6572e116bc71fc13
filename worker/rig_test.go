package worker

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/compute"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

var must = chomptest.Must

const (
	searchID      = "the-search"
	workerTimeout = 8 * time.Second
	waitTimeout   = time.Minute
)

// A rig is one real worker, with a coordinator and peers that the test plays. It runs
// on links in memory, in a synctest bubble, where a timeout takes no time.
//
// Each block is one slice: the positions whose top row has a given length. Only even
// slices are leased, so that each lease has to fetch one segment, the slice before.
type rig struct {
	pb.UnimplementedCoordinatorServer
	t        *testing.T
	box      *lattice.Box
	solution *segment.Segment
	config   Config
	drain    context.CancelFunc
	wait     func() error // for the worker to end
	sessions chan *link
	relay    *holder // the coordinator's own Fetch
	slice    int     // the next to lease

	mu        sync.Mutex
	hosts     map[string]*bufconn.Listener
	dialed    []string
	addresses []string // that Locate gives
}

// A link is the coordinator's end of a session.
type link struct {
	hello    *pb.Hello
	requests chan *pb.WorkRequest // all but heartbeats
	orders   chan *pb.WorkResponse
	mute     chan struct{} // close it to stop the heartbeats
	end      chan error
}

func withRig(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, box: chomptest.Box(t, 3, 40), sessions: make(chan *link, 100), hosts: map[string]*bufconn.Listener{}}
		var err error
		r.solution, err = compute.NewPool(r.box, r.box.Ranks().Hi, 1).Compute(t.Context(), compute.Job{Ranks: r.box.Ranks(), Sources: segment.List{}})
		must(t, err)
		r.relay = &holder{r: r}
		r.serve("head:7420", func(server *grpc.Server) {
			pb.RegisterCoordinatorServer(server, r)
			pb.RegisterSegmentsServer(server, r.relay)
		})
		dialPeer = r.dialer
		t.Cleanup(func() { dialPeer = rpc.TCP })
		r.config = Config{
			Coordinator: "localhost:7420", Dial: r.dialer("head:7420"), WaitTimeout: waitTimeout, Listener: r.listen("worker:7421"),
			Data: t.TempDir(), Name: "a", Threads: 1, Memory: 1 << 30, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		}
		r.start()
		test(t, r)
	})
}

func (r *rig) start() {
	ctx, drain := context.WithCancel(r.t.Context())
	ended := make(chan error, 1)
	go func() { ended <- Run(ctx, r.config) }()
	r.drain, r.wait = drain, sync.OnceValue(func() error { return <-ended })
	r.t.Cleanup(func() { _ = r.wait() })
}

func (r *rig) listen(address string) *bufconn.Listener {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hosts[address] = bufconn.Listen(1 << 16)
	return r.hosts[address]
}

// serve answers at an address until the test ends.
func (r *rig) serve(address string, register func(*grpc.Server)) {
	server, listener := rpc.NewServer(nil), r.listen(address)
	register(server)
	go func() { _ = server.Serve(listener) }() // it ends only when stopped
	context.AfterFunc(r.t.Context(), server.Stop)
}

func (r *rig) dialer(address string) rpc.Dialer {
	return func(ctx context.Context) (net.Conn, error) {
		r.mu.Lock()
		listener := r.hosts[address]
		r.dialed = append(r.dialed, address)
		r.mu.Unlock()
		if listener == nil {
			return nil, errors.New("connection refused")
		}
		return listener.DialContext(ctx)
	}
}

func (r *rig) connect(address string) *grpc.ClientConn {
	conn, err := rpc.Connect(r.dialer(address), nil)
	must(r.t, err)
	r.t.Cleanup(func() { must(r.t, conn.Close()) })
	return conn
}

// wasDialed reports whether an address has been dialed since the last call.
func (r *rig) wasDialed(address string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer clear(r.dialed)
	return slices.Contains(r.dialed, address)
}

func (r *rig) sendTo(addresses ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.addresses = addresses
}

func (r *rig) Work(stream pb.Coordinator_WorkServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	l := &link{first.GetHello(), make(chan *pb.WorkRequest, 1000), make(chan *pb.WorkResponse, 10), make(chan struct{}), make(chan error, 1)}
	l.orders <- &pb.WorkResponse{Welcome: &pb.Welcome{
		Protocol: rpc.Protocol, Search: record.Encode(r.search()), NoCollect: true, SealSegments: 2, SealBytes: 1 << 20,
		Threads: 1, CacheBytes: 1 << 20, TimeoutMs: uint64(workerTimeout.Milliseconds()),
	}}
	r.sessions <- l
	go func() {
		for request, err := stream.Recv(); err == nil; request, err = stream.Recv() {
			if len(request.GetHeld())+len(request.GetLeases()) > 0 || request.GetReady() {
				l.requests <- request
			}
		}
	}()
	for heartbeats, mute := time.Tick(time.Second), l.mute; err == nil; {
		select {
		case order := <-l.orders:
			err = stream.Send(order)
		case <-heartbeats:
			err = stream.Send(&pb.WorkResponse{})
		case <-mute:
			heartbeats, mute = nil, nil
		case err = <-l.end:
		case <-stream.Context().Done():
			return nil
		}
	}
	return err
}

func (r *rig) search() catalog.Identity {
	return catalog.Identity{Label: shard.Label{Search: searchID, Board: r.box.Board, BlockSize: 1000}}
}

func (r *rig) ranksOf(slice int) lattice.Range {
	return r.box.BlockRanks(lattice.Block{First: slice, Last: slice})
}

func (r *rig) cut(ranks lattice.Range) *segment.Segment {
	return chomptest.Value(segment.Cut(context.Background(), r.solution, ranks, "a"))
}

func (r *rig) Locate(_ context.Context, request *pb.LocateRequest) (*pb.LocateResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	response := &pb.LocateResponse{}
	for slice := range r.box.Cols + 1 {
		ranks := r.ranksOf(slice)
		if slices.ContainsFunc(rpc.Map(request.GetRanges(), rpc.Range), ranks.Overlaps) {
			response.Locations = append(response.Locations, &pb.Location{Segment: rpc.PutInfo(r.cut(ranks).Info), Addresses: r.addresses})
		}
	}
	return response, nil
}

// receive takes the next from a channel, in a time that no test should need.
func receive[T any](t *testing.T, from <-chan T) (next T) {
	t.Helper()
	select {
	case next = <-from:
	case <-time.After(10 * time.Minute):
		t.Fatalf("no %T has come", next)
	}
	return next
}

// joined waits for the worker's next session, and returns what it says that it holds.
func (r *rig) joined() (l *link, held []segment.Info) {
	r.t.Helper()
	l = receive(r.t, r.sessions)
	for ready := false; !ready; {
		request := receive(r.t, l.requests)
		held, ready = append(held, rpc.Map(request.GetHeld(), rpc.Info)...), request.GetReady()
	}
	return l, held
}

// grant leases the next even slice.
func (r *rig) grant(l *link) lattice.Range {
	slice := r.slice
	r.slice += 2
	l.orders <- &pb.WorkResponse{Leases: []*pb.Lease{{
		Id: uint64(slice), First: uint32(slice), Last: uint32(slice), Outputs: []*pb.Range{rpc.PutRange(r.ranksOf(slice))},
	}}}
	return r.ranksOf(slice)
}

// outcome waits for a lease to end, and returns the message that says so.
func (r *rig) outcome(l *link) (*pb.LeaseReport, []*pb.SegmentInfo) {
	r.t.Helper()
	for {
		request := receive(r.t, l.requests)
		for _, report := range request.GetLeases() {
			if report.GetStage() >= pb.LeaseReport_STAGE_DONE {
				return report, request.GetHeld()
			}
		}
	}
}

// expectComputed leases a slice, and checks the report of it.
func (r *rig) expectComputed(l *link) segment.Info {
	r.t.Helper()
	want := r.cut(r.grant(l)).Info
	report, held := r.outcome(l)
	if len(held) != 1 || rpc.Info(held[0]) != want || held[0].GetChecksum() != rpc.Checksum(r.box.Board, want) {
		r.t.Fatalf("want %+v, got %v with %v", want, report, held)
	}
	return want
}

// begin returns the worker's first session, past the slice that has no source.
func (r *rig) begin() *link {
	r.t.Helper()
	l, _ := r.joined()
	r.expectComputed(l)
	return l
}

// A holder serves every segment, unless it is given another way to answer.
type holder struct {
	pb.UnimplementedSegmentsServer
	r *rig

	mu      sync.Mutex
	asked   int
	instead func(*pb.FetchRequest, pb.Segments_FetchServer) error
}

func (r *rig) startPeer(address string) *holder {
	peer := &holder{r: r}
	r.serve(address, func(server *grpc.Server) { pb.RegisterSegmentsServer(server, peer) })
	return peer
}

func (h *holder) answer(instead func(*pb.FetchRequest, pb.Segments_FetchServer) error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.instead = instead
}

// wasAsked reports whether it has had a call since the last time.
func (h *holder) wasAsked() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	asked := h.asked
	h.asked = 0
	return asked > 0
}

func (h *holder) Fetch(request *pb.FetchRequest, stream pb.Segments_FetchServer) error {
	h.mu.Lock()
	instead := h.instead
	h.asked++
	h.mu.Unlock()
	if instead != nil {
		return instead(request, stream)
	}
	return rpc.ServeSegment(h.r.cut(rpc.Range(request.GetRange())), stream)
}
