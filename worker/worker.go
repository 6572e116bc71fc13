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

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/segment"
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
	// Folder, in place of Data, is in the directory of a coordinator in this process, which
	// closes it. Database is that coordinator's, if the directory is where its shards belong.
	Folder   *catalog.Folder
	Database segment.Finder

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
	data            atomic.Pointer[catalog.Folder] // nil until the first welcome, if new
	current         atomic.Pointer[session]
	cache           cache
	peers           peers
	serving         *rpc.Gate
	fetchedBytes    atomic.Uint64
	freeMemory      uint64      // before it took any
	knownStore      place.Place // one that has proved to be the search's store
}

// Run works until the coordinator releases the worker. When ctx ends, the worker
// drains: it finishes the blocks that it has begun, and hands over the results that
// the coordinator collects.
func Run(ctx context.Context, config Config) (err error) {
	w := &worker{Config: config, id: record.NewID(), incarnation: record.NewID(), serving: rpc.NewGate(servingSlots)}
	w.peers.secret, w.freeMemory = config.Secret, machine.AvailableMemory()
	defer w.peers.close()
	if w.Folder != nil {
		w.use(w.Folder)
	} else if err := w.openData(ctx, ""); err != nil && !errors.Is(err, catalog.ErrNoDatabase) {
		return err
	}
	defer func() {
		if folder := w.data.Load(); folder != w.Folder {
			err = errors.Join(err, folder.Close())
		}
	}()
	if w.Name == "" {
		w.Name = fmt.Sprintf("%.100s-%.4s", failure.Printable(catalog.Hostname()), w.id)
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
		case codes.DataLoss:
			return errors.Join(fmt.Errorf("the search has stopped: %w", rpc.Error(err)), w.rememberDispute(status.Convert(err).Message()))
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
			left := (w.WaitTimeout - time.Since(lostAt)).Round(time.Second)
			w.Log.Info("waiting for the coordinator", "address", w.Coordinator, "reason", rpc.Error(err), "giving_up_in", left)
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

func (w *worker) use(folder *catalog.Folder) {
	w.data.Store(folder)
	w.id = folder.ID()
}

func (w *worker) rememberDispute(dispute string) error {
	return w.data.Load().RememberDispute(dispute)
}

// openData makes the directory only if it is given an ID for it.
func (w *worker) openData(ctx context.Context, id string) error {
	folder, err := catalog.OpenFolder(ctx, w.Data, id, w.Log)
	if err != nil {
		return err
	}
	for _, fault := range folder.Faults() {
		w.Log.Warn("a file is damaged", "file", fault.File, "problem", fault.Problem)
	}
	w.use(folder)
	return nil
}

// fitData fits the worker's directory to the search that has welcomed it.
func (w *worker) fitData(ctx context.Context, search catalog.Identity, welcome *pb.Welcome) (*catalog.Folder, error) {
	if w.data.Load() == nil {
		id := w.id
		if err := w.openData(ctx, id); err != nil {
			return nil, err
		} else if w.id != id {
			return nil, fmt.Errorf("%s has just become another worker's", w.Data)
		}
	}
	folder := w.data.Load()
	if w.cache.disk == nil {
		w.cache.disk = shard.NewCache(folder.Address(), cmp.Or(w.CacheDisk, machine.FreeDisk(folder.Address())/2))
	}
	if before := folder.Identity(); before.Stamp < search.Stamp {
		w.cache.clear()
	}
	w.cache.memory.SetLimit(welcome.GetCacheBytes())
	deleted, err := folder.Join(search, welcome.GetDispute())
	if deleted > 0 {
		w.Log.Warn("deleted results from before a repair, which may be wrong", "shards", deleted)
	}
	return folder, err
}
