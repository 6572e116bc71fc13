package query

import (
	"context"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// MaxLineCells bounds Line, whose look-ups grow with the square of the cells.
const MaxLineCells = 10_000

// BestMove returns the first winning bite. With none, it stalls by eating the last
// cell of the last row, which in the end is the poison.
func (a Answer) BestMove() lattice.Move {
	if len(a.WinningMoves) > 0 {
		return a.WinningMoves[0]
	} else if a.Position.IsSolid() {
		rows := a.Position.Sides()[0]
		last := lattice.Position(a.Position.Heights()[rows-1]).Trimmed()
		return lattice.Move{Cell: [3]int{rows, len(last), last[len(last)-1]}}
	}
	return lattice.Move{Row: len(a.Position), Col: a.Position[len(a.Position)-1]}
}

// Line plays a position out with BestMove on both sides, down to the poison.
func Line(ctx context.Context, db Answerer, answer Answer) ([]lattice.Move, error) {
	if cells := answer.Position.Cells(); cells > MaxLineCells {
		return nil, failure.Input("the position has %s cells, and the limit for a whole game is %s",
			notation.Count(uint64(cells)), notation.Count(MaxLineCells))
	}
	var line []lattice.Move
	for {
		move := answer.BestMove()
		line = append(line, move)
		left := answer.Position.Bite(move)
		if len(left) == 0 {
			return line, nil
		}
		next, err := AnswerOne(ctx, db, left)
		if err != nil {
			return nil, err
		} else if next.Outcome == answer.Outcome {
			return nil, failure.Damaged("the stored outcome of %s contradicts that of its parent", notation.Quote(notation.Format(left)))
		}
		answer = next
	}
}
