package query

import (
	"context"
	"sync/atomic"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// Totals describe one solved board, even inside a larger box.
type Totals struct {
	Positions  uint64 `json:"positions"`
	PPositions uint64 `json:"p_positions"`
	Digest     Digest `json:"digest"`
}

// A Digest is the sum of lattice.Mix over a board's P ranks.
type Digest = catalog.Digest

// Totals counts and digests a board that fits the box either way round. passed,
// which may be nil, is told from any goroutine of each run of positions dealt with.
func (e *Engine) Totals(ctx context.Context, board lattice.Board, passed func(positions uint64)) (Totals, error) {
	own, err := lattice.NewBox(board.Wide())
	if err != nil {
		return Totals{}, err
	} else if !e.box.HoldsEitherWay(board) {
		return Totals{}, e.doesNotFit(board)
	}
	placed := own.Board
	if !e.box.Holds(placed) {
		placed = placed.Turned()
	}
	r, err := e.region(placed)
	if err != nil {
		return Totals{}, err
	}
	if passed == nil {
		passed = func(uint64) {}
	}
	if r.prefix && placed == own.Board {
		defer passed(r.own.Ranks().Len())
		count, digest, err := e.sum(ctx, r.own.Ranks())
		return Totals{r.own.Positions(), count, Digest(digest)}, err
	}
	var count, digest atomic.Uint64
	err = inPieces(ctx, r.own.Ranks(), func(ctx context.Context, piece lattice.Range) error {
		var ownCount, ownDigest uint64
		defer func() {
			count.Add(ownCount)
			digest.Add(ownDigest)
			passed(piece.Len())
		}()
		if placed != own.Board { // the digest is of the ranks that it has when it lies wide
			return r.eachPosition(ctx, piece, func(p lattice.Position) error {
				ownCount, ownDigest = ownCount+1, ownDigest+lattice.Mix(own.Rank(p.Transpose()))
				return nil
			})
		}
		return r.eachBatch(ctx, piece, func(ranks []uint64) error {
			ownCount, ownDigest = ownCount+uint64(len(ranks)), ownDigest+segment.Digest(ranks)
			return nil
		})
	})
	return Totals{r.own.Positions(), count.Load(), Digest(digest.Load())}, err
}

// sum counts and digests a range of the box. Whole segments count by their headers.
func (e *Engine) sum(ctx context.Context, r lattice.Range) (count, digest uint64, err error) {
	var summed lattice.RangeSet
	for info, err := range e.source.Segments(ctx, r) {
		if err != nil {
			return 0, 0, err
		}
		if r.Lo <= info.Lo && info.Hi <= r.Hi {
			summed.Add(info.Range)
			count, digest = count+info.Count, digest+info.Digest
		}
	}
	cursor := e.cursor(ctx)
	defer e.cursors.Put(cursor)
	for _, rest := range summed.Gaps(r) {
		err := cursor.Each(rest, func(ranks []uint64) error {
			count, digest = count+uint64(len(ranks)), digest+segment.Digest(ranks)
			return ctx.Err()
		})
		if err != nil {
			return 0, 0, err
		}
	}
	return count, digest, nil
}
