package coordinator

import (
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chomp-cluster/chomp/coordinator/internal/scheduler"
	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

// Wait returns nil once the search is done and its files have been read back, or
// else why it cannot be. After a Stop, that is failure.ErrInterrupted.
func (c *Coordinator) Wait(ctx context.Context) error {
	select {
	case <-c.solved:
	case <-c.failed:
	case <-c.stopped:
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := c.Err(); err != nil {
		return err
	}
	if !isClosed(c.solved) {
		return failure.Interrupted("stopped on request")
	}
	err := c.finish(ctx)
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, failure.ErrTryAgain) && c.stopRequested.Err() != nil:
		return failure.Interrupted("stopped on request")
	}
	c.Fail(err)
	totals := c.results.Totals()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.audited, c.diskBytes, c.storeTrouble = true, totals.Bytes, ""
	return c.err
}

// finish checks what was adopted, publishes, and reads the files back.
func (c *Coordinator) finish(ctx context.Context) error {
	if len(c.results.Identity().Adopted) > 0 && c.results.Dispute() == "" {
		breach, err := c.config.CheckAdopted(ctx, c.config.Choice.Plan.Box, c.finder)
		if err != nil {
			return err
		} else if breach != "" {
			c.apply(func() {
				c.results.Doubt("results that workers brought from a lost directory break the rules: " + breach)
			})
		}
	}
	if query.OpeningsAreCheap(c.config.Choice.Plan.Box) {
		if err := query.StoreOpenings(ctx, c.results); err != nil && ctx.Err() == nil {
			c.config.Log.Warn("the list of openings was not stored; publish makes one", "error", err)
		}
	}
	c.noteRun()
	patience, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.stopRequested, cancel)()
	if c.results.Store() == "" { // the coordinator's own disk is not waited for
		cancel()
	}
	return c.ownDirectory(place.Patiently(patience, storePatience, c.waitForStore, c.results.PublishAndReadBack))
}

// Stay waits, while a finished search answers questions, until it is asked to stop or fails.
// If results have been lost with a worker meanwhile, it returns failure.ErrInterrupted.
func (c *Coordinator) Stay(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-c.failed:
	case <-c.stopped:
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil && !c.scheduler.Done() {
		return failure.Interrupted("stopped before lost results were computed again")
	}
	return c.err
}

// Linger gives those who are watching the search the time to see how it ended.
func (c *Coordinator) Linger(ctx context.Context) {
	c.mu.Lock()
	watched := time.Since(c.watched) < watcherWait
	c.mu.Unlock()
	if watched {
		select {
		case <-ctx.Done():
		case <-time.After(watcherWait):
		}
	}
}

// Failed is closed when the search has stopped for good. Err then says why.
func (c *Coordinator) Failed() <-chan struct{} { return c.failed }

// Err returns why the search has stopped for good, if it has.
func (c *Coordinator) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// Stop implements the RPC.
func (svc *service) Stop(ctx context.Context, _ *pb.StopRequest) (*pb.StopResponse, error) {
	c := svc.c
	c.config.Log.Info("stopping, once the workers have drained")
	c.requestStop()
	c.apply(c.scheduler.Stop)
	select {
	case <-c.ended:
		return &pb.StopResponse{}, rpc.PutError(c.Err())
	case <-ctx.Done():
		return nil, rpc.PutError(ctx.Err())
	}
}

// CollectOpenShards leases no more, and gives the workers a little time to hand over what
// they hold. Their disks may not outlive this run, as in a batch job.
func (c *Coordinator) CollectOpenShards() {
	const longestWait, lookEvery = 10 * time.Second, 10 * time.Millisecond
	owesResults := func(h scheduler.Holder) bool { return h.Segments > 0 && c.sessions[h.Dir] != nil }
	for deadline := time.Now().Add(longestWait); !c.config.NoCollect && time.Now().Before(deadline); time.Sleep(lookEvery) {
		var awaited bool
		c.apply(func() {
			c.leaving = true
			holders, _ := c.scheduler.Holders()
			awaited = c.err == nil && c.storeTrouble == "" && slices.ContainsFunc(holders, owesResults)
		})
		if !awaited {
			return
		}
	}
}

// Close saves, and ends the workers' sessions. They exit if the search is done, was
// stopped or cannot be done, and otherwise wait for the next coordinator.
func (c *Coordinator) Close() {
	c.stop()
	c.background.Wait()
	c.Fail(c.saveHolders())
	c.publishUnfinished()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !isClosed(c.ended) {
		close(c.ended)
	}
	for _, s := range c.sessions {
		c.dismiss(s)
	}
}

// publishUnfinished need not succeed in a store that is full or away: the next writer
// finds the sealed shards.
func (c *Coordinator) publishUnfinished() {
	c.mu.Lock()
	finished := c.audited
	c.mu.Unlock()
	if !finished {
		c.noteRun()
		c.afterWrite(c.results.Publish())
	}
}

// dismiss tells a worker that the coordinator is closing. The caller holds mu.
func (c *Coordinator) dismiss(s *session) {
	switch {
	case errors.Is(c.err, scheduler.ErrDisagree), errors.Is(c.err, catalog.ErrDisagree):
		s.end(status.Error(codes.DataLoss, c.results.Dispute()))
	case c.scheduler.Err() != nil:
		s.end(status.Error(codes.Aborted, c.scheduler.Err().Error()))
	case c.err == nil && (c.audited || isClosed(c.stopped)):
		s.send(&pb.WorkResponse{Release: true})
	default:
		s.end(status.Error(codes.Unavailable, "the coordinator is stopping"))
	}
}
