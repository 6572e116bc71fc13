package coordinator_test

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chomp-cluster/chomp/coordinator"
	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/search"
	"github.com/chomp-cluster/chomp/internal/segment"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

// BenchmarkMillionBlocks runs a real coordinator, over loopback.
// Its workers compute and fetch nothing. They share its process, so their time and
// memory count against it.
func BenchmarkMillionBlocks(b *testing.B) {
	const workers = 64
	for b.Loop() {
		peak := watchMemory(b.Context())
		setup, err := search.Prepare(b.Context(), search.Request{
			Board: lattice.Board{Rows: 24, Cols: 24}, BlockSize: 40_000_000, Path: b.TempDir(), Cluster: true, NoCollect: true,
		})
		if err != nil {
			b.Fatal(err)
		}
		machine.LimitHeap(machine.AvailableMemory(), machine.CoordinatorGarbage(setup.MemoryBytes)) // as the command does
		if err := scheduleAll(b.Context(), setup, workers); err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(setup.Blocks), "blocks")
		most := peak()
		b.ReportMetric(float64(most.held)/(1<<20), "peak-MiB")
		b.ReportMetric(float64(most.live)/(1<<20), "live-MiB")
		b.ReportMetric(float64(most.held)/float64(setup.Blocks), "peak-B/block")
		b.ReportMetric(float64(setup.Blocks)/b.Elapsed().Seconds(), "leases/s")
	}
}

// scheduleAll returns once the search is done and its holders are on disk.
func scheduleAll(ctx context.Context, setup *search.Setup, workers int) error {
	results, err := catalog.Claim(ctx, setup.Request.Path, setup.Identity, catalog.Options{})
	if err != nil {
		return err
	}
	defer func() { _ = results.Leave() }()
	listener, err := rpc.Listen("127.0.0.1:0", nil)
	if err != nil {
		return err
	}
	c, err := coordinator.New(coordinator.Config{Results: results, Choice: setup.Choice, Cluster: true, NoCollect: true, Stopwatch: machine.StartStopwatch(), Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	server := rpc.NewServer(nil)
	c.Register(server)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	group, ctx := errgroup.WithContext(ctx)
	for i := range workers {
		group.Go(func() error {
			return standIn(ctx, setup.Plan.Board, listener.Addr().String(), fmt.Sprint("stand-in-", i))
		})
	}
	group.Go(func() error {
		defer c.Close()
		return c.Wait(ctx)
	})
	if err := group.Wait(); err != nil {
		return err
	} else if c.BlocksComputed() != setup.Blocks {
		return fmt.Errorf("%d leases were finished for %d blocks", c.BlocksComputed(), setup.Blocks)
	}
	return c.Err()
}

// standIn answers each lease at once, until it is released.
func standIn(ctx context.Context, board lattice.Board, address, name string) error {
	conn, err := rpc.Connect(rpc.TCP(address), nil)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	stream, err := pb.NewCoordinatorClient(conn).Work(ctx)
	if err != nil {
		return err
	}
	request := &pb.WorkRequest{Ready: true, Hello: &pb.Hello{Protocol: rpc.Protocol, WorkerId: name, Name: name, Threads: 8, MemoryBytes: 8 << 30}}
	for {
		_ = stream.Send(request) // Recv gives the reason
		response, err := stream.Recv()
		if err != nil || response.GetRelease() {
			return err
		}
		request = &pb.WorkRequest{}
		for _, l := range response.GetLeases() {
			for _, output := range l.GetOutputs() {
				info := segment.Info{Range: rpc.Range(output), Count: 1, Digest: lattice.Mix(output.GetLo()), Bytes: 100_000, Producer: name}
				held := rpc.PutInfo(info)
				held.Checksum = rpc.Checksum(board, info)
				request.Held = append(request.Held, held)
			}
			request.Leases = append(request.Leases, &pb.LeaseReport{Id: l.GetId(), Stage: pb.LeaseReport_STAGE_DONE})
		}
	}
}

type memory struct {
	held uint64 // of the system's, garbage included
	live uint64 // of the heap, after a collection
}

// watchMemory samples the runtime. Its result stops it, and returns the most that it saw.
func watchMemory(ctx context.Context) (peak func() memory) {
	runtime.GC()
	ctx, stop := context.WithCancel(ctx)
	result := make(chan memory, 1)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/gc/heap/live:bytes"}}
		var most memory
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			metrics.Read(samples)
			most = memory{max(most.held, samples[0].Value.Uint64()-samples[1].Value.Uint64()), max(most.live, samples[2].Value.Uint64())}
		}
		result <- most
	}()
	return func() memory {
		stop()
		return <-result
	}
}
