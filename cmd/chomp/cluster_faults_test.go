//go:build unix

package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/grpc"

	"github.com/chomp-cluster/chomp/internal/chomptest/databases"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/shard"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

// quickTimeout spares the tests that wait for a worker to be given up.
const quickTimeout = "--worker-timeout=3s"

func withAndWithoutCollection(t *testing.T, test func(t *testing.T, flags ...string)) {
	t.Helper()
	for name, flags := range map[string][]string{"collecting": nil, "not collecting": {"--no-collect"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, flags...)
		})
	}
}

func TestAKilledWorkerCostsOnlyWhatItAloneHeld(t *testing.T) {
	for _, wiped := range []bool{false, true} {
		t.Run(fmt.Sprint("returns wiped ", wiped), func(t *testing.T) {
			t.Parallel()
			withAndWithoutCollection(t, func(t *testing.T, flags ...string) {
				c := startCluster(t, append(flags, quickTimeout)...)
				before := c.pause()
				if len(flags) == 0 {
					before = c.awaitCollection()
				}
				held := workerRow(before, "a").BlocksComputed
				c.workers["a"].kill()
				if wiped {
					must(t, os.RemoveAll(filepath.Join(c.data, "a")))
					c.startWorker("a")
				}
				c.resume()
				c.coordinator.wait()
				lost := c.segmentsLost()
				c.finish(0, lost+inFlight)
				if collecting := len(flags) == 0; collecting && lost >= held || !collecting && (lost < held || lost > held+inFlight) {
					t.Errorf("%d segments were lost with a worker that had computed %d", lost, held)
				} else if collecting {
					c.expectWhole()
				}
			})
		})
	}
}

func TestAKilledWorkerThatRestartsKeepsItsResults(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--no-collect")
	c.pause()
	c.workers["a"].kill()
	c.startWorker("a")
	c.resume()
	c.finish(0, inFlight)
}

func TestAKilledCoordinatorResumes(t *testing.T) {
	for _, everything := range []bool{false, true} {
		t.Run(fmt.Sprint("workers killed too ", everything), func(t *testing.T) {
			t.Parallel()
			withAndWithoutCollection(t, func(t *testing.T, flags ...string) {
				c := startCluster(t, flags...)
				before := c.pause()
				c.coordinator.kill()
				if everything {
					c.workers["a"].kill()
					c.workers["b"].kill()
					c.startWorkers("a", "b")
				}
				c.resume()
				c.workers["b"].awaitLog("waiting for the coordinator")
				c.startCoordinator(append(flags, "--rejoin-wait=2m")...)
				c.finish(before.BlocksDone, 2*inFlight)
			})
		})
	}
}

func TestAFrozenWorkerWakesAfterItsLeases(t *testing.T) {
	t.Parallel()
	withAndWithoutCollection(t, func(t *testing.T, flags ...string) {
		c := startCluster(t, append(flags, quickTimeout, "--stay")...)
		before := c.pause()
		c.workers["b"].signal(syscall.SIGCONT)
		c.coordinator.awaitLog(`worker \\"a\\" has been silent`)
		c.await("b to go on alone", func(s query.Status) bool { return s.BlocksDone > before.BlocksDone+2*inFlight })
		c.resume()
		c.await("a to be back, and the end", func(s query.Status) bool { return s.State == "done" && workerRow(s, "a").Threads == 1 })
		eventually(t, "the result", func() bool { return c.coordinator.stdout.String() != "" })
		c.coordinator.signal(syscall.SIGTERM)
		c.finish(0, c.segmentsLost()+inFlight)
		c.workers["a"].wait().expect(t, 0)
	})
}

func TestAWorkerWithAFullDiskHandsOverAndSaysSo(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.startCoordinator("--shards", "1")
	args := c.workerArgs("a")
	launch(t, withFileLimit(command(t, args...), 256)).wait().expect(t, 1, "cannot write "+filepath.Join(c.data, "a"), ".db (")
	if c.midSearch().BlocksDone == 0 {
		t.Fatal("the disk was full from the start")
	}
	c.startWorker("b")
	c.finish(0, 0)
	c.expectWhole()
}

func TestWorkersOutwaitACoordinatorWithAFullDisk(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.startWorkers("a", "b")
	launch(t, withFileLimit(command(t, c.coordinatorArgs("--shards", "4")...), 64)).wait().expect(t, 1, "cannot write")
	before := statusOf(t, c.db)
	c.startCoordinator("--rejoin-wait=2m")
	c.finish(before.BlocksDone, 2*inFlight)
	c.expectWhole()
}

func TestAWorkerWhoseDiskRotsLosesOnlyWhatIsDamaged(t *testing.T) {
	t.Parallel()
	const rotted = 8
	c := newCluster(t)
	c.board, c.blockSize = "16x16", "2^21" // a worker keeps very small segments in memory
	c.startCoordinator("--no-collect")
	c.startWorkers("a", "b")
	c.pause()
	data := filepath.Join(c.data, "a")
	held := slices.DeleteFunc(databases.Entries(t, copyOf(t, data)), func(e *shard.Entry) bool { return e.Bytes <= uint64(os.Getpagesize()/4) })
	for _, e := range held[len(held)-rotted:] { // the next blocks read these
		databases.Flip(t, filepath.Join(data, e.Shard.Name), e.Offset+48+int64(len(e.Producer)))
	}
	c.resume()
	c.finish(0, rotted+2*inFlight)
	c.workers["a"].awaitLog("discarding a damaged segment")
}

// A badPeer stands between a worker and those who fetch from it.
type badPeer struct {
	pb.UnimplementedSegmentsServer
	worker pb.SegmentsClient
	spoil  func(*pb.Piece)
}

func (p *badPeer) Fetch(request *pb.FetchRequest, stream pb.Segments_FetchServer) error {
	from, err := p.worker.Fetch(stream.Context(), request)
	if err != nil {
		return err
	}
	response, err := from.Recv()
	if err != nil {
		return err
	}
	p.spoil(response.GetPiece())
	return stream.Send(response)
}

func connect(t *testing.T, address string) *grpc.ClientConn {
	t.Helper()
	conn, err := rpc.Connect(rpc.TCP(address), ownSecret(t))
	must(t, err)
	t.Cleanup(func() { must(t, conn.Close()) })
	return conn
}

// finishWithABadAddress has worker a compute the start of the search and tell its
// peers to fetch from elsewhere. Then b joins, and must complain of that address.
func finishWithABadAddress(t *testing.T, listen, advertise, complaint string, flags ...string) {
	t.Helper()
	c := newCluster(t)
	c.startCoordinator(flags...)
	c.startWorker("a", "--listen", listen, "--advertise", advertise)
	c.pause()
	c.startWorker("b").awaitLog("msg=joined")
	c.resume()
	c.finish(0, 0)
	if log := c.workers["b"].wait().expect(t, 0, "cannot fetch from a peer").stderr; !strings.Contains(log, complaint) {
		t.Errorf("b did not say %q", complaint)
	}
}

func TestAPeerThatSendsBadDataIsNotBelieved(t *testing.T) {
	for complaint, spoil := range map[string]func(*pb.Piece){
		"fails its checksum":      func(p *pb.Piece) { p.Data[len(p.Data)-1] ^= 1 },
		"ended its stream inside": func(p *pb.Piece) { p.Data = p.Data[:len(p.Data)/2] },
	} {
		t.Run(complaint, func(t *testing.T) {
			t.Parallel()
			withAndWithoutCollection(t, func(t *testing.T, flags ...string) {
				listen, server := freeAddress(t), rpc.NewServer(ownSecret(t))
				peer := &badPeer{worker: pb.NewSegmentsClient(connect(t, listen)), spoil: spoil}
				pb.RegisterSegmentsServer(server, peer)
				listener, err := net.Listen("tcp", "127.0.0.1:0")
				must(t, err)
				go func() { _ = server.Serve(listener) }()
				defer server.Stop()
				finishWithABadAddress(t, listen, listener.Addr().String(), complaint, flags...)
			})
		})
	}
}

func TestAWorkerThatNobodyCanDialStillHelps(t *testing.T) {
	t.Parallel()
	withAndWithoutCollection(t, func(t *testing.T, flags ...string) {
		finishWithABadAddress(t, freeAddress(t), freeAddress(t), "connection refused", flags...)
	})
}
