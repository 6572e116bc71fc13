// Package compute is the one way to compute a range: a pool of kernels, for
// workers, checks and solving in memory alike. It does no I/O of its own.
package compute

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
	"github.com/chomp-cluster/chomp/internal/sieve"
)

// A Pool has a kernel for each thread, or one with all the threads where the blocks
// are sieve.Chained. The one that finished last starts next, so its shadow may carry over.
type Pool struct {
	box       *lattice.Box
	available chan struct{}
	start     atomic.Pointer[Pool] // for the sieve.ChainedStart, until a job lies past that

	mu   sync.Mutex
	idle []*sieve.Kernel
}

// NewPool returns a Pool for ranges of about blockSize positions of a box.
func NewPool(box *lattice.Box, blockSize uint64, threads int) *Pool {
	if sieve.Chained(box, blockSize) {
		return newChainPool(box, blockSize, threads)
	}
	p := &Pool{box: box, available: make(chan struct{}, threads)}
	for range threads {
		kernel := sieve.New(box, isa.Best())
		kernel.ExpectBlocks(blockSize)
		p.put(kernel)
	}
	if start := sieve.ChainedStart(box, blockSize); start != nil && threads > 1 {
		p.start.Store(newChainPool(start, blockSize, threads))
	}
	return p
}

func newChainPool(box *lattice.Box, blockSize uint64, threads int) *Pool {
	kernel := sieve.New(box, isa.Best())
	kernel.ExpectChain(blockSize, threads)
	p := &Pool{box: box, available: make(chan struct{}, 1)}
	p.put(kernel)
	return p
}

// A Job is a range to compute.
type Job struct {
	Ranks lattice.Range
	// Sources is asked only for ranks below the range.
	Sources  segment.Finder
	Producer string
	// Begin, if not nil, is called once a thread is free. An error ends the job.
	Begin func() error
	// Progress, if not nil, is told now and then how many positions are done.
	Progress func(done uint64)
}

// Compute waits for a thread, and returns the segment of exactly the job's range.
// Any number of goroutines may call it.
func (p *Pool) Compute(ctx context.Context, job Job) (*segment.Segment, error) {
	if start := p.start.Load(); start != nil && job.Ranks.Hi <= start.box.Ranks().Hi {
		return start.Compute(ctx, job)
	}
	p.start.Store(nil) // its memory is the other kernels' now
	kernel, err := p.take(ctx)
	if err != nil {
		return nil, err
	}
	defer p.put(kernel)
	if job.Begin != nil {
		if err := job.Begin(); err != nil {
			return nil, err
		}
	}
	var parts segment.List // one, unless the range is no block of any plan
	sources := segment.Or(&parts, job.Sources)
	for block := range p.box.BlocksOf(job.Ranks) {
		before := p.box.BlockRanks(block).Lo - job.Ranks.Lo
		part, err := kernel.Segment(ctx, block, sources, job.Producer, func(done uint64) {
			if job.Progress != nil {
				job.Progress(before + done)
			}
		})
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return segment.Cut(ctx, parts, job.Ranks, job.Producer)
}

func (p *Pool) take(ctx context.Context) (*sieve.Kernel, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case <-p.available:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	kernel := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return kernel, nil
}

func (p *Pool) put(kernel *sieve.Kernel) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, kernel)
	p.available <- struct{}{}
}

// Box solves a whole box in memory, on one thread.
func Box(ctx context.Context, box *lattice.Box, blockSize uint64) (segment.List, error) {
	var list segment.List
	pool := NewPool(box, blockSize, 1)
	for block := range lattice.NewPlan(box, blockSize).BlocksIn(box.Ranks()) {
		solved, err := pool.Compute(ctx, Job{Ranks: box.BlockRanks(block), Sources: list})
		if err != nil {
			return nil, err
		}
		list = append(list, solved)
	}
	return list, nil
}
