// Package worker computes the blocks that a coordinator leases to it, keeps the
// results in its own shards, and serves them to its peers.
//
// It serves the chomp command, and its Config is built from internal types.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/shard"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

const (
	shortestRetry = 50 * time.Millisecond
	longestRetry  = time.Second
	remindEvery   = 30 * time.Second
)

// Config describes a worker.
type Config struct {
	// Coordinator is its address, for messages. Dial reaches it.
	Coordinator string
	Dial        rpc.Dialer
	Secret      *rpc.Secret
	// WaitTimeout is how long to go on trying a coordinator that does not answer.
	WaitTimeout time.Duration

	// Data is the worker's directory. It is made when the worker first joins.
	Data string
	// Shared, in place of Data, is the directory of a coordinator in this process,
	// which opens and closes it.
	Shared *shard.Dir

	// Listener, if not nil, is where peers fetch. Advertise is the address that
	// they are given; the coordinator fills in an empty host.
	Listener  net.Listener
	Advertise string

	// Name defaults to the host's name and a part of the directory's ID.
	Name    string
	Threads int
	Memory  uint64
	// CacheDisk is the most that fetched segments may take in the directory; 0 is half
	// of its free disk. Sealed shards of its own may take half as much again.
	CacheDisk uint64
	Log       *slog.Logger
}

// A worker is what lasts from one session to the next.
type worker struct {
	Config
	id, incarnation string
	dir             atomic.Pointer[shard.Dir] // nil until the first welcome, if new
	current         atomic.Pointer[session]
	cache           cache
	peers           peers
	serving         *rpc.Gate
	fetchedBytes    atomic.Uint64
	freeMemory      uint64 // before it took any
	knownStore      string // an address that has led to the search's store
}

// Run works until the coordinator releases the worker. When ctx ends, the worker
// drains: it finishes the blocks that it has begun, and hands over the results that
// the coordinator collects.
func Run(ctx context.Context, config Config) (err error) {
	w := &worker{Config: config, id: shard.NewID(), incarnation: shard.NewID(), serving: rpc.NewGate(servingSlots)}
	w.peers.secret, w.freeMemory = config.Secret, machine.AvailableMemory()
	defer w.peers.close()
	if w.Shared != nil {
		w.use(w.Shared)
	} else if err := w.openData(ctx, shard.Meta{}); err != nil && !errors.Is(err, shard.ErrNoDatabase) {
		return err
	}
	defer func() {
		if dir := w.dir.Load(); dir != w.Shared {
			err = errors.Join(err, dir.Close())
		}
	}()
	if w.Name == "" {
		w.Name = fmt.Sprintf("%.100s-%.4s", failure.Printable(shard.Hostname()), w.id)
	}
	if w.Listener != nil {
		server := rpc.NewServer(w.Secret)
		pb.RegisterSegmentsServer(server, &service{w: w})
		go func() { _ = server.Serve(w.Listener) }() // peers can do without it
		defer server.Stop()
	}
	return w.keepJoining(ctx)
}

func (w *worker) keepJoining(ctx context.Context) error {
	var remindAt time.Time
	for lostAt, pause := time.Now(), shortestRetry; ; pause = min(pause*5/4, longestRetry) {
		joined, err := w.runSession(ctx)
		if final, isFinal := errors.AsType[finalError](err); isFinal || err == nil {
			return final.error
		}
		switch status.Code(err) {
		case codes.FailedPrecondition, codes.InvalidArgument:
			return fmt.Errorf("%s refused this worker: %s", w.Coordinator, rpc.Error(err).Error())
		case codes.Aborted:
			return fmt.Errorf("the search has stopped: %w", rpc.Error(err))
		case codes.Unimplemented:
			return fmt.Errorf("%s is not a coordinator that speaks protocol version %d", w.Coordinator, rpc.Protocol)
		}
		if joined {
			lostAt, pause, remindAt = time.Now(), shortestRetry, time.Time{}
		} else if mismatch := rpc.TokenMismatch(ctx, w.Coordinator, w.Dial, w.Secret); mismatch != nil {
			return mismatch
		}
		if time.Since(lostAt) > w.WaitTimeout {
			return fmt.Errorf("no coordinator has answered at %s for %v: %w", w.Coordinator, w.WaitTimeout, rpc.Error(err))
		}
		if time.Now().After(remindAt) && ctx.Err() == nil {
			w.Log.Info("waiting for the coordinator", "address", w.Coordinator, "reason", rpc.Error(err), "giving_up_in", (w.WaitTimeout - time.Since(lostAt)).Round(time.Second))
			remindAt = time.Now().Add(remindEvery)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return failure.Interrupted("stopped without a coordinator; any results stay in %s, and the same command goes on", w.Data)
		}
	}
}

// A finalError is the worker's own, so joining again would not help.
type finalError struct{ error }

func (w *worker) use(dir *shard.Dir) {
	w.dir.Store(dir)
	w.id = dir.Meta().ID
}

// openData keeps what it can of a damaged directory: the rest is computed again.
func (w *worker) openData(ctx context.Context, identity shard.Meta) error {
	dir, err := shard.Open(w.Data, shard.Options{Write: true, New: identity, Rebuild: true})
	if err != nil {
		return err
	}
	for _, fault := range dir.Faults() {
		w.Log.Warn("a file has lost results", "file", fault.File, "problem", fault.Problem)
	}
	if err := dir.Salvage(ctx); err != nil {
		return errors.Join(err, dir.Close())
	}
	dir.HandOver() // what is not here is the coordinator's to know
	dir.Amend(func(meta *shard.Meta) { meta.Rebuilt = false })
	w.use(dir)
	return nil
}

// adopt fits the worker's directory to the search that has welcomed it.
func (w *worker) adopt(ctx context.Context, welcome *pb.Welcome, box *lattice.Box) error {
	identity := shard.Meta{Search: welcome.GetSearchId(), ID: w.id, Board: box.Board, BlockSize: welcome.GetBlockSize()}
	if w.dir.Load() == nil {
		if err := w.openData(ctx, identity); err != nil {
			return err
		}
	}
	dir := w.dir.Load()
	if meta := dir.Meta(); meta.Search != identity.Search || !meta.SharesRanks(box.Board) || meta.ID != identity.ID {
		return fmt.Errorf("%s holds the data of another search or worker", w.Data)
	}
	w.cache.memory.SetLimit(welcome.GetCacheBytes())
	if w.cache.disk == nil {
		w.cache.disk = shard.NewCache(dir.Path(), cmp.Or(w.CacheDisk, machine.FreeDisk(dir.Path())/2))
	}
	dir.Amend(func(meta *shard.Meta) {
		meta.Board, meta.BlockSize = lattice.Wider(meta.Board, box.Board), identity.BlockSize
	})
	return nil
}
