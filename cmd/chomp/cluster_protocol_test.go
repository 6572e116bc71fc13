//go:build unix

package main

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/chomptest/databases"
	"github.com/chomp-cluster/chomp/internal/rpc"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

// hello returns what a coordinator says to a worker's first message.
func (c *cluster) hello(hello *pb.Hello) error {
	stream, err := pb.NewCoordinatorClient(connect(c.t, c.address)).Work(c.t.Context())
	must(c.t, err)
	_ = stream.Send(&pb.WorkRequest{Hello: hello})
	_, err = stream.Recv()
	return err
}

func TestAWorkerOfAnotherReleaseIsRefused(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.startCoordinator()
	if err := c.hello(&pb.Hello{Protocol: 1}); err == nil || !strings.Contains(err.Error(), "run the same release") {
		t.Errorf("got %v", err)
	}
}

func TestADisputeEndsEveryProcessAndOutlivesThemAndTheirDirectory(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.startCoordinator()
	c.startWorker("a")
	c.pause()
	search := databases.Inspect(t, c.db).Identity()
	databases.WriteWorker(t, filepath.Join(c.data, "faulty"), search, databases.Blocks(t, search.Board, search.BlockSize, 0)[0])
	c.startWorker("faulty").wait().expect(t, 3, "the search has stopped", "disagree")
	c.resume()
	c.coordinator.wait().expect(t, 3, `workers "a" and "faulty" disagree`, "chomp repair")
	c.workers["a"].wait().expect(t, 3, "the search has stopped", "disagree")
	run(t, "query", "3,2", "--db", c.db).expect(t, 3, "disagree")

	must(t, os.RemoveAll(c.db))
	c.startCoordinator("--rejoin-wait=0")
	c.startWorker("a")
	if got := c.coordinator.wait().expect(t, 3, "disagree", "chomp repair"); got.stdout != "" {
		t.Errorf("it gave a result: %v", got)
	}
	c.workers["a"].wait().expect(t, 0)
	knownResult(t, run(t, "repair", "--json", "--db", c.db))

	// The repair has settled what the workers remember, and made their results void.
	c.board = "12x13"
	c.startCoordinator()
	c.startWorker("faulty").awaitLog("deleted results from before a repair")
	c.coordinator.wait().expect(t, 0)
	run(t, "verify", "--full", "--db", c.db).expect(t, 0)
}

func TestASearchOutlivesItsCoordinatorsDirectory(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	before := c.pause()
	c.coordinator.kill()
	must(t, os.RemoveAll(c.db))
	c.startCoordinator("--rejoin-wait=3s")
	c.resume()
	c.finish(before.BlocksDone, 2*inFlight)
	c.expectWhole()

	for _, w := range c.workers {
		w.wait().expect(t, 0)
	}
	must(t, os.RemoveAll(c.db))
	c.startCoordinator("--rejoin-wait=2m")
	c.startWorkers("a", "b")
	c.finish(before.Blocks, 0)
	c.expectWhole()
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
			for _, method := range []string{pb.Coordinator_Work_FullMethodName, pb.Coordinator_HandOver_FullMethodName, pb.Segments_Fetch_FullMethodName, pb.Query_Status_FullMethodName} {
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
	for _, name := range append(shardsOf(t, c.db), filepath.Join(c.db, catalog.SummaryName)) {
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
