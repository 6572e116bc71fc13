package search

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"

	"github.com/chomp-cluster/chomp/coordinator"
	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/check"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/worker"
)

// WorkerName is the producer that a search on this machine records.
const WorkerName = "local"

// patience replaces the cluster's timeouts. Nobody else could take over a lease,
// so a slow disk or a loaded machine is simply waited for.
const patience = time.Hour

// storePatience is how long the worker waits for a store that is full or away.
const storePatience = 30 * time.Minute

// Options are all that a search needs beyond its Setup. The zero value is silent.
type Options struct {
	Log *slog.Logger
	// Announce, if not nil, is called once it is known that no other writer is in the way.
	Announce func()
	// Watch, if not nil, is called as the search begins with a way to see how far
	// it is. What it returns is called as the search ends.
	Watch func(status func() query.Status) (stop func())
	// Finish, if not nil, reads the result, before any worker is let go.
	Finish func(db *query.Engine, blocksComputed uint64) error

	// Cluster has the timeouts and the memory, and Serve lets workers and clients in.
	// They are for a Setup whose threads are in other processes.
	Cluster coordinator.Config
	Serve   func(*coordinator.Coordinator) (stop func())
	// Stay goes on answering questions after the search is done.
	Stay bool
}

// Run computes what a directory lacks of a board, with a coordinator and, unless the workers are
// elsewhere, one worker linked by gRPC over memory. When ctx ends, it saves what it has and returns
// ctx's error.
func Run(ctx context.Context, setup *Setup, options Options) (err error) {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	if setup.Solved && !options.Stay {
		options.announce()
		return options.readOff(ctx, setup)
	}
	config := options.Cluster
	if !setup.Request.Cluster {
		config = coordinator.Config{WorkerTimeout: patience, StallTimeout: patience}
	}
	config.Choice, config.Log, config.Stopwatch, config.CheckAdopted = setup.Choice, options.Log, machine.StartStopwatch(), check.Breach
	config.Cluster, config.NoCollect, config.Shards = setup.Request.Cluster, setup.Request.NoCollect, setup.Request.Shards

	// The socket lets this user's other processes ask the search. It goes on even if they cannot.
	claim := catalog.Options{Store: setup.Request.Store, TakeOver: setup.Request.TakeOver, Log: options.Log}
	if setup.Done < setup.Plan.Ranks().Hi {
		claim.Runs = []catalog.Run{config.Stopwatch.Run(0)}
	}
	socket, err := rpc.ListenPrivately()
	if err != nil {
		options.Log.Warn("stop --db will not work, and status and query will be behind the search", "error", err)
	} else {
		claim.Socket = socket.Addr().String()
		defer rpc.RemoveSocket(claim.Socket)
		defer socket.Close() //nolint:errcheck // its server may have closed it
	}
	config.Results, err = catalog.Claim(ctx, setup.Request.Path, setup.Identity, claim)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, config.Results.Leave()) }()
	options.announce()
	if err := config.Results.Publish(); err != nil { // so that readers see a widening begin
		return err
	}
	c, err := coordinator.New(config)
	if err != nil {
		return err
	}
	server := rpc.NewServer(nil)
	c.Register(server)
	defer rpc.Stop(server)
	if socket != nil {
		go func() { _ = server.Serve(socket) }() // it ends only when stopped
	}
	if setup.Request.Cluster {
		defer options.Serve(c)()
		err := options.follow(ctx, ctx, c)
		if ctx.Err() != nil {
			c.CollectOpenShards()
		}
		return errors.Join(err, closeWithError(c))
	}
	return options.followOwnWorker(ctx, c, func(ctx context.Context) error { return runWorker(ctx, server, setup, config) })
}

// readOff claims nothing, since there is nothing to compute.
func (o Options) readOff(ctx context.Context, setup *Setup) error {
	if remembered, _ := catalog.StoreOf(ctx, setup.Request.Path); remembered != setup.Request.Store {
		if err := setup.found.Remember(); err != nil {
			return err
		}
	}
	db, err := query.Over(setup.found)
	if err != nil {
		return err
	}
	return o.finish(db, 0)
}

// followOwnWorker lets the coordinator outlive ctx, until the worker has saved the blocks in hand.
func (o Options) followOwnWorker(ctx context.Context, c *coordinator.Coordinator, work func(context.Context) error) error {
	working, workerGone := context.WithCancel(context.WithoutCancel(ctx))
	draining, drain := context.WithCancel(ctx)
	workerErr := make(chan error, 1)
	go func() {
		defer workerGone()
		workerErr <- work(draining)
	}()
	err := o.follow(ctx, working, c)
	drain()
	err = errors.Join(err, closeWithError(c))
	if cause := <-workerErr; errors.Is(err, context.Canceled) && cause != nil && !errors.Is(cause, failure.ErrInterrupted) {
		return cause
	}
	return err
}

func closeWithError(c *coordinator.Coordinator) error {
	c.Close()
	return c.Err()
}

// follow sees a search to its end, or to that of working.
func (o Options) follow(ctx, working context.Context, c *coordinator.Coordinator) error {
	stopWatching := func() {}
	if o.Watch != nil {
		stopWatching = o.Watch(c.Status)
	}
	err := c.Wait(working)
	stopWatching()
	if err == nil {
		err = o.finish(c.Database(), c.BlocksComputed())
	}
	if errors.Is(err, failure.ErrDamaged) && !errors.Is(err, query.ErrDisputed) { // workers keep their results for a repair
		c.Fail(err)
	} else if err == nil && o.Stay {
		return c.Stay(ctx)
	}
	c.Linger(ctx)
	return err
}

func (o Options) announce() {
	if o.Announce != nil {
		o.Announce()
	}
}

func (o Options) finish(db *query.Engine, blocksComputed uint64) error {
	if o.Finish == nil {
		return nil
	}
	return o.Finish(db, blocksComputed)
}

func runWorker(ctx context.Context, server *grpc.Server, setup *Setup, of coordinator.Config) error {
	folder, err := catalog.NewFolder(setup.Request.Path)
	if err != nil {
		return err
	}
	link := bufconn.Listen(1 << 16)
	go func() { _ = server.Serve(link) }() // it ends only when stopped
	config := worker.Config{
		Coordinator: "the coordinator", Dial: link.DialContext, WaitTimeout: storePatience,
		Folder: folder, Name: WorkerName, Threads: setup.Threads, Log: of.Log,
	}
	if setup.Request.Store == "" {
		config.Database = of.Results
	}
	return errors.Join(worker.Run(ctx, config), folder.Close())
}
