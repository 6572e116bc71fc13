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
	wide, err := lattice.NewBox(board.Wide())
	if err != nil {
		return Totals{}, err
	}
	w, err := e.walk(All(wide.Board))
	if err != nil {
		return Totals{}, err
	}
	if passed == nil {
		passed = ignore
	}
	if w.isPrefix() && w.turn == unturned {
		defer passed(wide.Ranks().Len())
		count, digest, err := e.sum(ctx, wide.Ranks())
		return Totals{wide.Positions(), count, Digest(digest)}, err
	}
	var count, digest atomic.Uint64
	err = inPieces(ctx, wide.Ranks().Hi, func() func(lattice.Range) error {
		stored := e.newWalker(ctx, w)
		return func(piece lattice.Range) error {
			var ownCount, ownDigest uint64
			defer func() {
				count.Add(ownCount)
				digest.Add(ownDigest)
				passed(piece.Len())
			}()
			if w.turn != unturned { // the digest is of the ranks that it has when it lies wide
				return stored.eachPosition(piece, func(p lattice.Position) error {
					ownCount++
					ownDigest += lattice.Mix(wide.Rank(p))
					return nil
				})
			}
			return stored.eachRank(piece, func(ranks []uint64) error {
				ownCount += uint64(len(ranks))
				ownDigest += segment.Digest(ranks)
				return nil
			})
		}
	})
	return Totals{wide.Positions(), count.Load(), Digest(digest.Load())}, err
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
