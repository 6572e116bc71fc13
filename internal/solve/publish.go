package solve

import (
	"context"
	"errors"
	"fmt"

	"github.com/chomp-cluster/chomp/internal/cost"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/search"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
	"github.com/chomp-cluster/chomp/internal/shard/sealed"
)

// A Publication copies a solved board to a store.
type Publication struct {
	From  *query.Engine
	Board lattice.Board // with rows <= columns
	To    string
	// Meter starts showing progress, in ranks.
	Meter func(total uint64) (add func(uint64), stop func())
}

// Publish copies what the store lacks of the board. It returns the copy as a solved
// search, and how many of its blocks were copied. Readers see none until all are there.
func (p Publication) Publish(ctx context.Context) (setup *search.Setup, copied uint64, err error) {
	if err := p.From.Solved(ctx, p.Board); err != nil {
		return nil, 0, err
	}
	status, err := p.From.Status(ctx)
	if err != nil {
		return nil, 0, err
	}
	if status.Disputed != "" {
		return nil, 0, failure.Damaged("nothing is published until chomp repair has settled the database's dispute: %s", failure.Printable(status.Disputed))
	}
	plan, meta, err := p.plan()
	if err != nil {
		return nil, 0, err
	}
	clock := search.StartClock()
	store, err := sealed.Claim(ctx, p.To, meta, clock.Run(0))
	if err != nil {
		return nil, 0, err
	}
	defer func() { err = errors.Join(err, store.Leave()) }()
	if err := shard.Damage(store); err != nil {
		return nil, 0, err
	}
	inherit(store, "", status.Runs)
	var before lattice.RangeSet
	for e := range store.Held(plan.Ranks()) {
		before.Add(e.Range)
	}
	err = p.copyGaps(ctx, plan, store)
	if err == nil && before.Len() > 0 {
		err = p.compareTotals(ctx, plan.Ranks(), store)
	}
	store.NoteRun(clock.Run(0))
	if err != nil {
		return nil, 0, err
	}
	setup = &search.Setup{Request: search.Request{Board: p.Board, Store: store.Path()}, Choice: cost.Choice{Plan: plan}, Solved: true, Copied: true}
	return setup, plan.Blocks() - plan.BlocksCovered(&before), store.Audit()
}

func (p Publication) copyGaps(ctx context.Context, plan *lattice.Plan, store *sealed.Writer) error {
	gaps, total := store.Gaps(plan.Ranks()), uint64(0)
	for _, gap := range gaps {
		total += gap.Len()
	}
	advance, stop := p.Meter(total)
	defer stop()
	batch := &batcher{store: store}
	for _, gap := range gaps {
		err := p.From.Copy(ctx, plan, gap, func(s *segment.Segment) error {
			advance(s.Len())
			return errors.Join(batch.add(s), ctx.Err())
		})
		if err != nil {
			return errors.Join(err, batch.commit())
		}
	}
	return batch.commit()
}

// compareTotals catches an earlier copy that the source no longer agrees with, as
// after a repair.
func (p Publication) compareTotals(ctx context.Context, ranks lattice.Range, store *sealed.Writer) error {
	want, err := p.From.Totals(ctx, p.Board, nil)
	if err != nil {
		return err
	} else if err := store.Flush(); err != nil {
		return err
	}
	var count, digest uint64
	for e := range store.Held(ranks) {
		if e.Hi > ranks.Hi {
			part, err := segment.Cut(ctx, store, lattice.Range{Lo: e.Lo, Hi: ranks.Hi}, "")
			if err != nil {
				return err
			}
			e.Info = part.Info
		}
		count, digest = count+e.Count, digest+e.Digest
	}
	if count != want.PPositions || query.Digest(digest) != want.Digest {
		return failure.Damaged("%s holds an earlier copy whose answers differ from the database's: publish to a new place, or run chomp repair --recompute on the one that is wrong", store.Path())
	}
	return nil
}

// plan returns the blocks and the identity of the copy. Unless it is a prefix its ranks
// are others, so it is another search, though the same one each time.
func (p Publication) plan() (*lattice.Plan, shard.Meta, error) {
	meta := p.From.Meta()
	box, err := lattice.NewBox(p.Board)
	if err != nil {
		return nil, meta, err
	}
	if !p.Board.SharesRanks(meta.Board) {
		meta.Search = fmt.Sprintf("%s-%d", meta.Search, p.Board.Rows)
	}
	meta.Format, meta.Board = 0, p.Board
	return lattice.NewPlan(box, max(meta.BlockSize, 1)), meta, nil
}
