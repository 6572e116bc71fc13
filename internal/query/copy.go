package query

import (
	"context"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// Copy passes to keep, in order and in memory, checked segments that cover some of a
// solved board's own ranks. The board lies as the box does. Unless it is a prefix, its
// segments are made anew, one for each block of a plan.
func (e *Engine) Copy(ctx context.Context, plan *lattice.Plan, ranks lattice.Range, keep func(*segment.Segment) error) error {
	w, err := e.walk(All(plan.Board))
	if err != nil {
		return err
	}
	stored := e.newWalker(ctx, w)
	for ranks.Lo < ranks.Hi {
		var next *segment.Segment
		if stored.asStored {
			next, err = e.copyStored(ctx, ranks)
		} else {
			next, err = stored.encode(lattice.Range{Lo: ranks.Lo, Hi: min(ranks.Hi, plan.BlockRanks(plan.BlockAt(ranks.Lo)).Hi)})
		}
		if err != nil {
			return err
		} else if err := keep(next); err != nil {
			return err
		}
		ranks.Lo = next.Hi
	}
	return nil
}

// copyStored returns as much of a range as its first segment has.
func (e *Engine) copyStored(ctx context.Context, ranks lattice.Range) (*segment.Segment, error) {
	found, err := e.source.Find(ctx, ranks.Lo)
	if err != nil {
		return nil, err
	}
	whole, err := found.Load(ctx)
	if err != nil {
		return nil, err
	} else if err := whole.Verify(ctx); err != nil {
		return nil, err
	}
	return segment.Cut(ctx, whole, lattice.Range{Lo: ranks.Lo, Hi: min(ranks.Hi, whole.Hi)}, whole.Producer)
}

func (r *walker) encode(piece lattice.Range) (*segment.Segment, error) {
	var b segment.Builder
	err := r.eachRank(piece, func(ranks []uint64) error {
		b.AddRanks(ranks)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return b.Finish(piece, "publish")
}

// Identity returns that of the files that an Engine was opened on.
func (e *Engine) Identity() catalog.Identity { return e.db.Identity() }

// Runs returns how those files were made.
func (e *Engine) Runs() []catalog.Run { return e.db.Runs() }
