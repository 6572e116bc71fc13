package coordinator_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/chomp-cluster/chomp/coordinator"
	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/chomptest/databases"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/segment"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

func expectCode(t *testing.T, err error, want codes.Code, text string) {
	t.Helper()
	if status.Code(err) != want || !strings.Contains(status.Convert(err).Message(), text) {
		t.Errorf("got %v, want %v with %q", err, want, text)
	}
}

func TestBadMessagesAreRefusedAndTheSearchLivesOn(t *testing.T) {
	withRig(t, coordinator.Config{}, func(t *testing.T, r *rig) {
		for _, c := range []struct {
			spoil func(*pb.Hello)
			code  codes.Code
			text  string
		}{
			{func(h *pb.Hello) { h.Protocol = 1000 }, codes.FailedPrecondition, "protocol version 1000"},
			{func(h *pb.Hello) { h.Search = record.Encode(databases.NewSearch(lattice.Board{Rows: 5, Cols: 5}, 1)) }, codes.FailedPrecondition, "another search"},
			{func(h *pb.Hello) { h.MemoryBytes = 1 << 20 }, codes.FailedPrecondition, "1.0 MiB of memory"},
			{func(h *pb.Hello) { h.Name = "\x1b[2J" }, codes.InvalidArgument, "name"},
			{func(h *pb.Hello) { h.Threads = 0 }, codes.InvalidArgument, "threads"},
			{func(h *pb.Hello) { h.Address = "nowhere" }, codes.InvalidArgument, "HOST:PORT"},
		} {
			bad := hello("bad")
			c.spoil(bad)
			_, err := r.greet(bad)
			expectCode(t, err, c.code, c.text)
		}
		_, err := r.greet(nil)
		expectCode(t, err, codes.InvalidArgument, "hello")

		backwards := r.join(hello("backwards"))
		impossible := &segment.Segment{Info: segment.Info{Range: lattice.Range{Lo: 9, Hi: 3}, Producer: "backwards"}}
		backwards.send(&pb.WorkRequest{Held: []*pb.SegmentInfo{describe(impossible)}})
		expectCode(t, backwards.end(), codes.InvalidArgument, "impossible")

		fetch := func(message []byte) error {
			return r.connect().Invoke(t.Context(), pb.Segments_Fetch_FullMethodName, wrapperspb.Bytes(message), &pb.FetchResponse{})
		}
		expectCode(t, fetch(make([]byte, 5<<20)), codes.ResourceExhausted, "")
		expectCode(t, fetch([]byte{0xff}), codes.Internal, "unmarshal")
		expectCode(t, fetch([]byte("other")), codes.FailedPrecondition, "search")

		r.startWorker("a")
		r.expectSolved()
	})
}

func TestHealthAndReflectionAreServed(t *testing.T) {
	withRig(t, coordinator.Config{}, func(t *testing.T, r *rig) {
		conn := r.connect()
		_, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
		must(t, err)
		reflection, err := grpc_reflection_v1.NewServerReflectionClient(conn).ServerReflectionInfo(t.Context())
		must(t, err)
		must(t, reflection.Send(&grpc_reflection_v1.ServerReflectionRequest{MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_ListServices{}}))
		if services, err := reflection.Recv(); err != nil || !strings.Contains(services.String(), "chomp.v1.Query") {
			t.Errorf("reflection lists %v, %v", services, err)
		}
	})
}

func TestTwoWorkersOfOneNameStayApart(t *testing.T) {
	withRig(t, coordinator.Config{}, func(t *testing.T, r *rig) {
		node := func(store string, threads uint32) *pb.Hello {
			h := hello(store)
			h.Name, h.Threads = "node", threads
			return h
		}
		expectApart := func(when string) {
			t.Helper()
			rows := r.workers()
			if len(rows) != 2 || rows["node"].Threads != 1 || rows["node-2222"].Threads != 2 || rows["node-2222"].BlocksComputed != 1 {
				t.Errorf("%s, the status has %+v", when, rows)
			}
			if one, two := r.metric(`chomp_worker_threads{worker="node"}`), r.metric(`chomp_worker_threads{worker="node-2222"}`); one != "1" || two != "2" {
				t.Errorf("%s, the metrics give them %q and %q threads", when, one, two)
			}
		}
		first, second := r.join(node("1111", 1)), r.join(node("2222", 2))
		first.report(first.nextLease(), pb.LeaseReport_STAGE_FAILED) // so that the second computes it
		result := second.finishOne()
		second.handOver(result)
		expectApart("at first")

		for _, absence := range []struct {
			name string
			pass func()
		}{
			{"a moment away", func() {}},
			{"being forgotten", func() { time.Sleep(2 * coordinator.DefaultWorkerTimeout) }},
			{"a new coordinator", r.restart},
		} {
			first.leave()
			second.leave()
			absence.pass()
			second = r.join(node("2222", 2), result)
			first = r.join(node("1111", 1))
			expectApart("after " + absence.name)
		}
	})
}

func TestTheRosterShrinks(t *testing.T) {
	withRig(t, coordinator.Config{}, func(t *testing.T, r *rig) {
		r.join(hello("stays"))
		for i := range 20 {
			r.join(hello(fmt.Sprint("visitor-", i))).leave()
		}
		if rows := r.workers(); len(rows) != 21 {
			t.Errorf("those who have just left may come back, yet the status has %+v", rows)
		}
		time.Sleep(coordinator.DefaultWorkerTimeout + time.Second)
		if rows := r.workers(); len(rows) != 1 || rows["stays"].Threads != 1 {
			t.Errorf("the status still has %+v", rows)
		}
	})
}

func TestAWorkerOnTheSameMachineLeavesTheCoordinatorItsMemory(t *testing.T) {
	const shared = 1 << 30
	withRig(t, coordinator.Config{Memory: shared}, func(t *testing.T, r *rig) {
		granted := func(host string, free uint64) uint64 {
			h := hello(fmt.Sprint(host, free))
			h.Host, h.FreeMemoryBytes = host, free
			return r.config.Choice.WorkerMemory(1) + 2*r.join(h).welcome.GetCacheBytes()
		}
		if got, most := granted(catalog.Hostname(), shared), shared-r.config.Choice.MemoryBytes; got >= most || got < most/2 {
			t.Errorf("of %d bytes that the coordinator's plan leaves, the worker gets %d", most, got)
		}
		if limited := granted(catalog.Hostname(), shared/4); limited < shared/2 {
			t.Errorf("a worker with a limit of its own is charged for the coordinator, and gets %d", limited)
		}
		if elsewhere, roomy := granted("not-"+catalog.Hostname(), shared), granted(catalog.Hostname(), 8*shared); min(elsewhere, roomy) < shared-1 {
			t.Errorf("of its %d bytes, a worker gets %d on another machine, and %d on a large one", shared, elsewhere, roomy)
		}
	})
}

func TestTheAddressThatPeersAreGiven(t *testing.T) {
	for _, c := range []struct{ caller, advertised, want string }{
		{"192.0.2.7", "[::]:7421", "192.0.2.7:7421"},
		{"192.0.2.7", ":7421", "192.0.2.7:7421"},
		{"192.0.2.7", "node7:7421", "node7:7421"},
		{"127.0.0.1", "[::]:7421", ":7421"},
		{"127.0.1.1", "0.0.0.0:7421", ":7421"},
		{"::1", ":7421", ":7421"},
		{"127.0.0.1", "127.0.0.1:7421", "127.0.0.1:7421"},
	} {
		withRig(t, coordinator.Config{}, func(t *testing.T, r *rig) {
			h := hello("a")
			h.Address = c.advertised
			r.callFrom(c.caller)
			p := r.join(h)
			found, err := p.client.Locate(t.Context(), &pb.LocateRequest{SearchId: p.search(), Ranges: []*pb.Range{rpc.PutRange(p.finishOne().Range)}})
			must(t, err)
			if got := found.GetLocations()[0].GetAddresses(); !slices.Equal(got, []string{c.want}) {
				t.Errorf("%+v: got %q", c, got)
			}
		})
	}
}

func TestTheWaitForHoldersNamesThem(t *testing.T) {
	withRig(t, coordinator.Config{RejoinWait: 30 * time.Second}, func(t *testing.T, r *rig) {
		holder := hello("5f3a9c")
		holder.Name = "node7"
		r.join(holder).finishOne()
		r.restart()
		if got := r.Status().Waiting; got != "waiting for workers" {
			t.Errorf("with nobody there, the reason is %q", got)
		}
		idle, began := r.join(hello("idle")), time.Now()
		if got := r.Status().Waiting; !strings.Contains(got, `30s for "node7"`) || !r.logged("node7") {
			t.Errorf("the reason is %q", got)
		}
		lease := idle.nextLease()
		if waited := time.Since(began).Round(time.Second); waited != r.config.RejoinWait || lease.GetOutputs()[0].GetLo() != 0 {
			t.Errorf("after %v, the lease is %v", waited, lease)
		}
		if got := r.Status().Waiting; got != "" || r.logged("5f3a9c") {
			t.Errorf("the reason is still %q, or the log names a directory's ID", got)
		}
	})
}
