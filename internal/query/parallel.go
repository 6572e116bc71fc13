package query

import (
	"context"
	"iter"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// InParallel shares tasks out, in order, among at most so many threads. Each thread gets its own
// worker from start, which is called on the caller's goroutine.
func InParallel[T any](ctx context.Context, threads int, tasks iter.Seq[T], start func() func(T) error) error {
	group, working := errgroup.WithContext(ctx)
	queue := make(chan T)
	for task := range tasks {
		if threads > 0 {
			threads--
			do := start()
			group.Go(func() error {
				for task := range queue {
					if err := do(task); err != nil {
						return err
					}
				}
				return nil
			})
		}
		select {
		case queue <- task:
		case <-working.Done():
		}
		if working.Err() != nil {
			break
		}
	}
	close(queue)
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// inPieces is InParallel, on every core, for pieces of the ranks below end.
func inPieces(ctx context.Context, end uint64, start func() func(lattice.Range) error) error {
	const piecesPerThread = 32 // their costs differ, and each is a step of progress
	const leastPiece = 1 << 9
	threads := runtime.GOMAXPROCS(0)
	step := max(end/uint64(threads*piecesPerThread), leastPiece)
	pieces := func(yield func(lattice.Range) bool) {
		for lo := uint64(0); lo < end; lo += step {
			if !yield(lattice.Range{Lo: lo, Hi: min(lo+step, end)}) {
				return
			}
		}
	}
	return InParallel(ctx, threads, pieces, start)
}
