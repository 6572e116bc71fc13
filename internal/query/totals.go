package query

import (
	"context"
	"fmt"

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

func (t *Totals) add(rank uint64) {
	t.PPositions++
	t.Digest += Digest(lattice.Mix(rank))
}

// Totals counts and digests a board that fits the box either way round.
func (e *Engine) Totals(ctx context.Context, board lattice.Board) (Totals, error) {
	own, err := lattice.NewBox(board.Wide())
	if err != nil {
		return Totals{}, err
	} else if !e.box.Holds(own.Board) {
		return Totals{}, e.doesNotFit(board)
	}
	totals := Totals{Positions: own.Positions()}
	if own.Rows < e.box.Rows {
		err = e.rerank(ctx, own.Board, totals.add)
		return totals, err
	}

	// The board is a prefix of the box, so whole segments count by their headers.
	all, next := own.Ranks(), uint64(0)
	for _, info := range e.source.Segments(all) {
		if info.Lo == next && info.Hi <= all.Hi {
			totals.PPositions, totals.Digest, next = totals.PPositions+info.Count, totals.Digest+Digest(info.Digest), info.Hi
		}
	}
	err = e.Read(ctx, func(cursor *segment.Cursor) error {
		return cursor.Each(lattice.Range{Lo: next, Hi: all.Hi}, func(ranks []uint64) error {
			for _, rank := range ranks {
				totals.add(rank)
			}
			return ctx.Err()
		})
	})
	return totals, err
}
