//go:build unix

package main

import (
	"context"
	"crypto/tls"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
	"github.com/chomp-cluster/chomp/internal/sieve"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

// A puppet is a worker whose every message the test writes.
type puppet struct {
	t       *testing.T
	name    string
	stream  pb.Coordinator_WorkClient
	welcome *pb.Welcome
}

func puppetHello(name string) *pb.Hello {
	return &pb.Hello{Protocol: rpc.Protocol, StoreId: name, Name: name, Threads: 1, MemoryBytes: 1 << 30}
}

func greet(ctx context.Context, conn *grpc.ClientConn, hello *pb.Hello) (pb.Coordinator_WorkClient, *pb.Welcome, error) {
	stream, err := pb.NewCoordinatorClient(conn).Work(ctx)
	if err != nil {
		return nil, nil, err
	}
	_ = stream.Send(&pb.WorkRequest{Hello: hello, Ready: true})
	response, err := stream.Recv()
	return stream, response.GetWelcome(), err
}

func (c *cluster) puppet(name string) *puppet {
	c.t.Helper()
	stream, welcome, err := greet(c.t.Context(), connect(c.t, c.address), puppetHello(name))
	must(c.t, err)
	return &puppet{c.t, name, stream, welcome}
}

// nextLease sends heartbeats until a lease comes, or the session ends.
func (p *puppet) nextLease() (*pb.Lease, error) {
	for {
		response, err := p.stream.Recv()
		if err != nil {
			return nil, err
		} else if leases := response.GetLeases(); len(leases) > 0 {
			return leases[0], nil
		}
		_ = p.stream.Send(&pb.WorkRequest{})
	}
}

// firstBlock takes the search's first lease, and computes it.
func (p *puppet) firstBlock() (*pb.Lease, *segment.Segment) {
	p.t.Helper()
	lease, err := p.nextLease()
	must(p.t, err)
	box, err := lattice.NewBox(lattice.Board{Rows: int(p.welcome.GetRows()), Cols: int(p.welcome.GetCols())})
	must(p.t, err)
	s, err := sieve.New(box, isa.Best()).Segment(p.t.Context(), lattice.Block{Last: int(lease.GetLast())}, nil, p.name, nil)
	must(p.t, err)
	return lease, s
}

func (p *puppet) report(lease *pb.Lease, stage pb.LeaseReport_Stage, held ...segment.Info) {
	_ = p.stream.Send(&pb.WorkRequest{
		Held:   rpc.Map(held, rpc.PutInfo),
		Leases: []*pb.LeaseReport{{Id: lease.GetId(), Epoch: lease.GetEpoch(), Stage: stage}},
	})
}

func TestADisputeEndsEveryProcessAndOutlivesThem(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.startCoordinator("--stall-timeout=1s")
	stuck := c.puppet("stuck")
	lease, result := stuck.firstBlock()
	stuck.report(lease, pb.LeaseReport_STAGE_RUNNING)
	c.startWorker("a")
	c.coordinator.awaitLog("no progress")
	c.pause()

	result.Digest++
	stuck.report(lease, pb.LeaseReport_STAGE_DONE, result.Info)
	c.coordinator.wait().expect(t, 1, `workers "a" and "stuck" disagree`)
	c.resume()
	c.workers["a"].wait().expect(t, 1, "the search has stopped", "disagree")
	run(t, "solve", slowBoard, "--db", c.db).expect(t, 0, "answers may be wrong", "disagree")
	run(t, "query", "3,2", "--db", c.db).expect(t, 0, "answers may be wrong")
	if mended := run(t, "repair", "--recompute", "--db", c.db).expect(t, 0); strings.Contains(mended.stderr, "may be wrong") {
		t.Errorf("the doubt outlives the repair: %v", mended)
	}
}

func TestATokenIsEnforcedOnEveryLink(t *testing.T) {
	t.Parallel()
	const token, otherToken = "correct horse battery staple", "another sixteen characters"
	c, listen := newCluster(t), freeAddress(t)
	file, otherFile := filepath.Join(c.data, "token"), filepath.Join(c.data, "other")
	must(t, os.WriteFile(file, []byte("\uFEFF"+token+"\r\n"), 0o600))
	must(t, os.WriteFile(otherFile, []byte(otherToken), 0o600))
	c.startCoordinator("--token-file", file, "--stay", "--log-level=debug")
	c.startWorker("none").wait().expect(t, 1, "needs a token")
	c.startWorker("wrong", "--token-file", otherFile).wait().expect(t, 1, "different token")
	run(t, "status", "--server", c.address).expect(t, 1, "needs a token")
	run(t, "query", "1", "--server", c.address, "--token-file", otherFile).expect(t, 1, "different token")

	c.startWorker("a", "--token-file", file, "--listen", listen).awaitLog("msg=joined")
	fromEnvironment := command(t, c.workerArgs("b")...)
	fromEnvironment.Env = append(fromEnvironment.Env, "CHOMP_TOKEN="+token)
	c.workers["b"] = launch(t, fromEnvironment)
	c.workers["b"].awaitLog("msg=joined")

	// These callers accept any server, so it is the servers that must refuse them.
	other, err := rpc.NewSecret(otherToken)
	must(t, err)
	for _, address := range []string{c.address, listen} {
		plain, err := rpc.Connect(rpc.TCP(address), nil)
		must(t, err)
		t.Cleanup(func() { must(t, plain.Close()) })
		callers := []*grpc.ClientConn{plain, connect(t, address)}
		for _, certificates := range [][]tls.Certificate{nil, other.TLSConfig().Certificates} {
			trusting := credentials.NewTLS(&tls.Config{InsecureSkipVerify: true, Certificates: certificates})
			conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(trusting), grpc.WithNoProxy())
			must(t, err)
			t.Cleanup(func() { must(t, conn.Close()) })
			callers = append(callers, conn)
		}
		for i, conn := range callers {
			for _, method := range []string{pb.Coordinator_Work_FullMethodName, pb.Coordinator_Collect_FullMethodName, pb.Segments_Fetch_FullMethodName, pb.Query_Status_FullMethodName} {
				if err := conn.Invoke(t.Context(), method, &pb.StatusRequest{}, &pb.StatusResponse{}); status.Code(err) != codes.Unavailable {
					t.Errorf("caller %d reached %s at %s: %v", i, method, address, err)
				}
			}
		}
	}

	eventually(t, "the result", func() bool { return c.coordinator.stdout.String() != "" })
	run(t, "query", "8x10", "--server", c.address, "--token-file", file).expect(t, 0, "(4,9)")
	c.coordinator.signal(os.Interrupt)
	c.finish(0, 0)
	traces := c.coordinator.stderr.String() + c.workers["a"].wait().stderr + c.workers["b"].wait().stderr
	for _, name := range append(shardsOf(t, c.db), filepath.Join(c.db, "manifest.db")) {
		content, err := os.ReadFile(name)
		must(t, err)
		traces += string(content)
	}
	if strings.Contains(traces, token) || strings.Contains(traces, "cannot fetch from a peer") {
		t.Error("the token is in a log or the database, or the workers could not reach each other")
	}

	open := newCluster(t)
	open.startCoordinator()
	open.startWorker("a", "--token-file", file).wait().expect(t, 1, "runs without a token")
}
