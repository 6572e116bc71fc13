package coordinator

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/dustin/go-humanize"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/chomp-cluster/chomp/coordinator/internal/scheduler"
	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/cost"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/shard"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

func refusal(format string, args ...any) error {
	return status.Errorf(codes.FailedPrecondition, format, args...)
}

// admit checks a worker's hello, and sizes its threads and cache for the plan.
func (c *Coordinator) admit(ctx context.Context, hello *pb.Hello) (scheduler.Identity, *pb.Welcome, error) {
	identity := scheduler.Identity{Dir: hello.GetWorkerId(), Name: hello.GetName(), Threads: rpc.Int(hello.GetThreads())}
	switch {
	case hello == nil:
		return identity, nil, status.Error(codes.InvalidArgument, "a session must begin with a hello")
	case hello.GetProtocol() != rpc.Protocol:
		return identity, nil, refusal("the worker speaks protocol version %d and the coordinator version %d: run the same release of chomp on both",
			hello.GetProtocol(), rpc.Protocol)
	case !isPossible(identity):
		return identity, nil, status.Error(codes.InvalidArgument, "a hello needs a short printable name, a directory ID and a number of threads")
	}
	address, err := peerAddress(ctx, hello.GetAddress())
	if err != nil {
		return identity, nil, status.Error(codes.InvalidArgument, err.Error())
	}
	identity.Address = address

	choice := c.config.Choice
	welcome := &pb.Welcome{
		Protocol: rpc.Protocol, TimeoutMs: uint64(c.config.WorkerTimeout.Milliseconds()), NoCollect: c.config.NoCollect, Store: c.results.Store(),
	}
	welcome.SealSegments, welcome.SealBytes = c.sealSizes()
	// A worker in this process fetches nothing, and was planned for.
	if !hello.GetInProcess() {
		memory := c.memoryOf(hello)
		for identity.Threads > 1 && choice.WorkerMemory(identity.Threads) > memory {
			identity.Threads--
		}
		need := choice.WorkerMemory(identity.Threads)
		if need > memory {
			return identity, nil, refusal("the worker has %s of memory, and this search needs %s for one thread: raise its --memory, or lower the coordinator's --block-size",
				humanize.IBytes(memory), humanize.IBytes(need))
		}
		// The other half is the garbage collector's.
		welcome.CacheBytes = (memory - need) / 2
	}
	if err := c.takeHistory(hello); err != nil {
		return identity, nil, err
	}
	welcome.Threads, welcome.Search, welcome.Dispute = uint32(identity.Threads), record.Encode(c.results.Identity()), c.results.Dispute()
	return identity, welcome, nil
}

func isPossible(worker scheduler.Identity) bool {
	named := rpc.CheckName(worker.Name) == nil && rpc.CheckName(worker.Dir) == nil
	return named && worker.Threads >= 1 && worker.Threads <= cost.MaxThreads
}

// takeHistory learns what a worker knows of the search, and the database may have lost.
// A new database adopts the search of the first worker that brings one of its ranks.
func (c *Coordinator) takeHistory(hello *pb.Hello) error {
	var brought catalog.Identity
	if len(hello.GetSearch()) == 0 {
		return nil
	} else if err := record.Decode(hello.GetSearch(), &brought); err != nil || brought.Check() != nil {
		return status.Error(codes.InvalidArgument, "the hello's record of its search is malformed")
	}
	c.joining.Lock()
	defer c.joining.Unlock()
	own := c.results.Identity()
	switch known := own.SameSearch(brought); {
	case !known && (!c.mayAdopt || !own.SharesRanks(brought.Board)):
		return refusal("the worker's data is from another search (%.32q, of %v), and this is search %q, of %v: give it a new --data directory",
			brought.Search, brought.Board, own.Search, own.Board)
	case !known:
		c.mayAdopt = false
		c.config.Log.Info("taking the results of an earlier search from its workers", "search", brought.Search)
		c.apply(c.scheduler.AwaitUnknown)
	case brought.Stamp > own.Stamp:
		c.results.Doubt(fmt.Sprintf("worker %q knows of a repair that this database does not", hello.GetName()))
	}
	if hello.GetDispute() != "" && brought.Stamp >= own.Stamp { // a repair raises the stamp
		c.results.Doubt(fmt.Sprintf("%.1000s", failure.Printable(hello.GetDispute())))
	}
	var err error
	if both := own.With(brought); len(both.Adopted) > len(own.Adopted) || both.Stamp > own.Stamp {
		err = c.results.Adopt(brought)
	}
	if err := errors.Join(err, c.results.RecordDispute()); err != nil {
		c.afterWrite(err)
		return status.Error(codes.Unavailable, "the coordinator cannot write")
	}
	return nil
}

// sealSizes returns the segments and the bytes at which a worker seals a shard.
func (c *Coordinator) sealSizes() (segments, bytes uint64) {
	// So many shards keep the last wait short, and what a lost worker takes with it small.
	const usualShards, mostShards, fewestSegments, fewestBytes = 32, 128, 32, 4 << 20
	choice := c.config.Choice
	if shards := uint64(c.config.Shards); shards > 0 {
		return choice.Blocks/shards + 1, min(choice.DiskBytes/shards+fewestBytes, shard.MostBytes)
	}
	bytes = min(max(choice.DiskBytes/usualShards, fewestBytes), catalog.ShardBytesFor(choice.DiskBytes))
	return max(choice.Blocks/mostShards, fewestSegments), bytes
}

// memoryOf returns what a worker may use. On this machine, the same free memory
// must also hold all that the coordinator will grow to. A worker that sees less of it
// than the coordinator does has a limit of its own.
func (c *Coordinator) memoryOf(hello *pb.Hello) uint64 {
	if hello.GetHost() != catalog.Hostname() || hello.GetFreeMemoryBytes() == 0 {
		return hello.GetMemoryBytes()
	}
	free := max(hello.GetFreeMemoryBytes(), c.config.Memory)
	return min(hello.GetMemoryBytes(), free-min(free, c.config.Choice.MemoryBytes+2*uint64(c.budget)))
}

// distinctName keeps two workers of one name apart, now and when they join again.
// The caller holds mu.
func (c *Coordinator) distinctName(worker scheduler.Identity) string {
	longer := fmt.Sprintf("%.30s-%.4s", worker.Name, worker.Dir)
	for _, other := range c.sessions {
		if other.Name == worker.Name && other.Dir != worker.Dir {
			return longer
		}
	}
	if c.scheduler.NameOf(worker.Dir) == longer || c.scheduler.Progress().Produced[longer] > 0 {
		return longer
	}
	return worker.Name
}

// peerAddress fills in a missing host with the one that the worker called from. If
// that is loopback, it stays empty: each peer has its own name for this machine.
func peerAddress(ctx context.Context, address string) (string, error) {
	if address == "" {
		return "", nil
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil || len(address) > 300 {
		return "", fmt.Errorf("the worker's address %.64q is not HOST:PORT", address)
	}
	if caller, known := peer.FromContext(ctx); known && (host == "" || net.ParseIP(host).IsUnspecified()) {
		host, _, _ = net.SplitHostPort(caller.Addr.String())
		if net.ParseIP(host).IsLoopback() {
			host = ""
		}
	}
	return net.JoinHostPort(host, port), nil
}
