package coordinator

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/place"
)

const (
	// fenceEvery is how soon a coordinator learns that another has claimed its database.
	fenceEvery = 2 * time.Second
	// Readers of the files are at most so far behind. A large index stretches that, so as
	// to take no more than one part in publishShare of the time.
	publishHereEvery = 4 * time.Second
	publishAfarEvery = time.Minute
	publishShare     = 20

	// storePatience is how long a finished search waits for a store that is full or away.
	storePatience = 30 * time.Minute
)

// noteRun leaves out one that has only moved or served what others computed.
func (c *Coordinator) noteRun() {
	if c.BlocksComputed() == 0 {
		return
	}
	c.mu.Lock()
	elsewhere := c.workerSeconds
	c.mu.Unlock()
	c.results.NoteRuns(c.config.Stopwatch.Run(elsewhere))
}

// keepRecords tests the fence, notes who holds what, and now and then publishes.
func (c *Coordinator) keepRecords(ctx context.Context) {
	interval := publishHereEvery
	if c.results.IsRemote() {
		interval = publishAfarEvery
	}
	publishAt := time.Now().Add(interval)
	every(ctx, fenceEvery, func(time.Duration) {
		began := time.Now()
		err := c.results.Check()
		if err == nil && began.After(publishAt) && !isClosed(c.solved) {
			err = c.publishProgress(ctx)
			publishAt = began.Add(max(interval, publishShare*time.Since(began)))
		}
		if ctx.Err() == nil {
			c.afterWrite(err)
			c.Fail(c.saveHolders())
		}
	})
}

func (c *Coordinator) publishProgress(ctx context.Context) error {
	c.noteRun()
	if err := c.results.Publish(); err != nil || c.results.IsRemote() {
		return err
	}
	if err := c.results.CheckFiles(ctx); err != nil {
		return err
	}
	return c.results.Damage()
}

// afterWrite waits for a store that is full or away, and stops the search at any other failure.
func (c *Coordinator) afterWrite(err error) {
	if c.results.Store() != "" && (err == nil || errors.Is(err, failure.ErrTryAgain)) {
		c.waitForStore(err)
	} else {
		c.Fail(c.ownDirectory(err))
	}
}

// ownDirectory calls it damage if the coordinator's directory has gone.
func (c *Coordinator) ownDirectory(err error) error {
	if c.results.Store() == "" && errors.Is(err, place.ErrVanished) {
		return failure.Damaged("%s was deleted or moved while in use", c.results.Address())
	}
	return err
}

// waitForStore shows why in the status. nil ends the wait.
func (c *Coordinator) waitForStore(why error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if why == nil {
		c.storeTrouble = ""
		return
	}
	if c.storeTrouble == "" {
		c.config.Log.Warn("waiting for the store", "error", why)
	}
	c.storeTrouble = why.Error()
}

// saveHolders notes which workers the next coordinator should wait for.
func (c *Coordinator) saveHolders() error {
	c.saving.Lock()
	defer c.saving.Unlock()
	var now catalog.Holders
	if all := c.engine.Box().Ranks(); c.results.Count(all) < all.Len() {
		if !c.config.Cluster {
			return nil // the worker in this process leaves its shards where they are found
		}
		now = c.holders()
	}
	if slices.Equal(now.Workers, c.savedHolders.Workers) && slices.Equal(now.Ranks, c.savedHolders.Ranks) {
		return nil
	}
	c.savedHolders = now
	return c.ownDirectory(c.results.SaveHolders(now))
}

// holders keeps the saved record of those that are still awaited.
func (c *Coordinator) holders() catalog.Holders {
	c.mu.Lock()
	defer c.mu.Unlock()
	holders, ranks := c.scheduler.Holders()
	now := catalog.Holders{Ranks: ranks}
	for _, h := range holders {
		holder := catalog.Holder{ID: h.Dir, Name: h.Name, Segments: uint64(h.Segments)}
		saved := slices.IndexFunc(c.savedHolders.Workers, func(saved catalog.Holder) bool { return saved.ID == h.Dir })
		if h.Awaited && saved >= 0 {
			holder, now.Ranks = c.savedHolders.Workers[saved], c.savedHolders.Ranks
		}
		now.Workers = append(now.Workers, holder)
	}
	return now
}
