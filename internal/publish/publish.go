// Package publish copies results from one database to another. Nothing is vouched for
// until its copy has been read back whole.
package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/cost"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/search"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// A Publication copies a solved board to a place.
type Publication struct {
	From     *query.Engine
	Board    lattice.Board // with rows <= columns
	To       string
	TakeOver bool
	// MaxFileBytes is 0 for the default.
	MaxFileBytes uint64
	Note         func(format string, args ...any)
	// Meter starts showing a task's progress.
	Meter func(task string, total uint64) (add func(uint64), stop func())
}

// Publish copies what the place lacks of the board, or has only damaged, and then writes the
// companions. It returns the copy as a solved search, and how many of its blocks were copied.
// Readers see none of a new copy until all are there.
func (p Publication) Publish(ctx context.Context) (setup *search.Setup, copied uint64, err error) {
	if err := p.checkMaxFileBytes(); err != nil {
		return nil, 0, err
	} else if err := p.From.Solved(ctx, p.Board); err != nil {
		return nil, 0, err
	}
	to, err := place.Open(p.To)
	if err != nil {
		return nil, 0, err
	}
	plan, identity, err := p.plan()
	if err != nil {
		return nil, 0, err
	}
	setup = &search.Setup{Request: search.Request{Board: p.Board, Path: p.To}, Choice: cost.Choice{Plan: plan}, Solved: true, Copied: true}
	earlier, err := p.auditEarlierCopy(ctx, to, identity)
	if err != nil {
		return nil, 0, err
	}
	copied, err = p.copyDatabase(ctx, plan, identity, earlier)
	if err != nil {
		return nil, 0, err
	}
	companions, err := accompany(ctx, to, p.Note)
	if err != nil {
		return nil, 0, err
	}
	return setup, copied, p.checkFileSizes(ctx, to, companions)
}

// copyDatabase returns how many blocks it copied. earlier may be nil.
func (p Publication) copyDatabase(ctx context.Context, plan *lattice.Plan, identity catalog.Identity, earlier *catalog.Catalog) (
	copied uint64, err error,
) {
	var faults []shard.Fault
	if earlier != nil {
		faults = append(earlier.Faults(), p.oversizeShards(earlier)...)
		isWhole := len(faults)+len(earlier.Gaps(plan.Ranks())) == 0 && !earlier.Unpublished() && earlier.Dispute() == ""
		if isWhole && !needsOpenings(ctx, earlier) {
			return 0, p.compareTotals(ctx, earlier) // with nothing to write, it claims nothing
		}
	}
	options := catalog.Options{TakeOver: p.TakeOver, Repair: true, Copying: true, Runs: p.From.Runs()}
	to, err := catalog.Claim(ctx, p.To, identity, options)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, to.Leave()) }()
	to.ShardBytes = p.shardBytes(plan)
	if err := to.Salvage(ctx, faults...); err != nil {
		return 0, err
	}
	var before lattice.RangeSet
	for _, r := range to.Covered() {
		before.Add(r)
	}
	if err := p.copyGaps(ctx, plan, to); err != nil {
		return 0, err
	}
	return plan.Blocks() - plan.BlocksCovered(&before), p.finish(ctx, to, before.Len() > 0)
}

// needsOpenings reports whether a sound copy lacks a sound list, and could have one.
func needsOpenings(ctx context.Context, earlier *catalog.Catalog) bool {
	if earlier.OpeningsFile() == "" {
		box, err := lattice.NewBox(earlier.Identity().Board)
		return err == nil && query.CanStoreOpenings(box) && len(earlier.Gaps(box.Ranks())) == 0
	}
	faults, err := query.CheckOpenings(ctx, earlier)
	return err != nil || len(faults) > 0
}

// auditEarlierCopy returns nil if there is none.
func (p Publication) auditEarlierCopy(ctx context.Context, to place.Place, identity catalog.Identity) (*catalog.Catalog, error) {
	if place.IsReadOnly(p.To) {
		return nil, nil // the claim refuses it
	}
	earlier, err := catalog.Inspect(ctx, p.To, "")
	if errors.Is(err, catalog.ErrNoDatabase) || errors.Is(err, catalog.ErrOtherFiles) {
		return nil, catalog.RefuseNamesakes(ctx, to)
	} else if err != nil {
		return nil, err
	} else if err := identity.RefuseAnother(earlier.Address(), earlier.Identity()); err != nil {
		return nil, err
	}
	advance, stop := p.Meter("checking the earlier copy", earlier.Totals().Bytes)
	defer stop()
	_, err = earlier.Audit(ctx, runtime.GOMAXPROCS(0), advance, lattice.AllRanks)
	return earlier, err
}

func (p Publication) copyGaps(ctx context.Context, plan *lattice.Plan, to *catalog.Writer) error {
	advance, stop := p.Meter("publishing "+p.Board.String(), plan.Ranks().Len()-to.Count(plan.Ranks()))
	defer stop()
	for _, gap := range to.Gaps(plan.Ranks()) {
		err := p.From.Copy(ctx, plan, gap, func(s *segment.Segment) error {
			advance(s.Len())
			return errors.Join(putInParts(ctx, to, s), ctx.Err())
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p Publication) finish(ctx context.Context, to *catalog.Writer, hadResults bool) error {
	if hadResults {
		if err := p.compareTotals(ctx, to.Catalog); err != nil {
			return err
		}
	}
	to.FinishCopying()
	if to.Dispute() != "" && to.Identity().Board == p.Board { // all of it has just been found equal to the source
		if err := to.Settle(ctx); err != nil {
			return err
		}
	}
	if err := query.StoreOpenings(ctx, to); err != nil {
		return err
	} else if err := to.PublishAndReadBack(); err != nil {
		return err
	}
	for _, beyondTheBoard := range to.Faults() {
		return beyondTheBoard
	}
	return nil
}

// compareTotals catches an earlier copy that the source no longer agrees with, as after a repair.
func (p Publication) compareTotals(ctx context.Context, earlier *catalog.Catalog) error {
	want, err := p.From.Totals(ctx, p.Board, nil)
	if err != nil {
		return err
	}
	copied, err := query.Over(earlier)
	if err != nil {
		return err
	}
	got, err := copied.Totals(query.AllowDisputed(ctx), p.Board, nil)
	if err != nil || got == want {
		return err
	}
	return failure.Mark(ErrDiffers, failure.Damaged("%s holds an earlier copy whose answers differ from the database's: %s",
		earlier.Address(), "publish to a new place, or run chomp repair --recompute on both"))
}

// ErrDiffers marks two copies that disagree, of which either may be the wrong one.
var ErrDiffers = errors.New("the copies differ")

// plan returns the blocks and the identity of the copy. Unless it is a prefix its ranks
// are others, so it is another search, though the same one each time.
func (p Publication) plan() (*lattice.Plan, catalog.Identity, error) {
	identity := p.From.Identity()
	box, err := lattice.NewBox(p.Board)
	if err != nil {
		return nil, identity, err
	}
	if !p.Board.SharesRanks(identity.Board) {
		identity.Search = fmt.Sprintf("%s-%d", identity.Search, p.Board.Rows)
		identity.Adopted = nil
	}
	if identity.Board != p.Board {
		identity.CutFrom = cmp.Or(identity.CutFrom, identity.Board)
	}
	identity.Board = p.Board
	return lattice.NewPlan(box, max(identity.BlockSize, 1)), identity, nil
}
