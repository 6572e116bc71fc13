package query

import (
	"context"
	"fmt"
	"sync/atomic"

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
type Digest uint64

func (d Digest) String() string { return fmt.Sprintf("%016x", uint64(d)) }

// MarshalText writes the 16 hex digits.
func (d Digest) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// Totals counts and digests a board that fits the box either way round. passed,
// which may be nil, is told from any goroutine of each run of positions dealt with.
func (e *Engine) Totals(ctx context.Context, board lattice.Board, passed func(positions uint64)) (Totals, error) {
	r, err := e.region(board.Wide())
	if err != nil {
		return Totals{}, err
	} else if !e.box.Holds(r.own.Board) {
		return Totals{}, e.doesNotFit(board)
	}
	if passed == nil {
		passed = func(uint64) {}
	}
	var count, digest atomic.Uint64
	rest := r.own.Ranks()
	if r.extra == 0 {
		// The board is a prefix of the box, so whole segments count by their headers.
		for _, info := range e.source.Segments(rest) {
			if info.Lo == rest.Lo && info.Hi <= rest.Hi {
				count.Add(info.Count)
				digest.Add(info.Digest)
				rest.Lo = info.Hi
			}
		}
		passed(rest.Lo)
	}
	err = inPieces(ctx, rest, func(ctx context.Context, piece lattice.Range) error {
		defer passed(piece.Len())
		return r.eachBatch(ctx, piece, func(ranks []uint64) error {
			count.Add(uint64(len(ranks)))
			digest.Add(segment.Digest(ranks))
			return nil
		})
	})
	return Totals{r.own.Positions(), count.Load(), Digest(digest.Load())}, err
}
