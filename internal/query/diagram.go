package query

// Answers from a box without rows, whose children are found by clamping.

import (
	"slices"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// placeSolid lays a checked position in a box of three dimensions. Of the ways that fit it takes
// the one of lowest rank, which is the first to be solved.
func (e *Engine) placeSolid(p lattice.Position) (placed lattice.Position, turn lattice.Turn, err error) {
	sides := p.Sides()
	if !e.box.IsSolid() {
		return nil, turn, About(p, failure.NotSolved("it has three dimensions, and the database is %v", e.box.Board))
	}
	var lowest uint64
	for _, other := range lattice.Turns {
		if !e.box.Sides.Holds(other.Of(sides)) {
			continue
		}
		turned := p.Turned(other, e.box.Sides[0], e.box.Sides[1])
		if rank := e.box.Rank(turned); placed == nil || rank < lowest {
			placed, turn, lowest = turned, other, rank
		}
	}
	if placed == nil {
		return nil, turn, About(p, failure.NotSolved("it needs a box of %v, and the database is %v", sides.Sorted(), e.box.Board))
	}
	return placed, turn, nil
}

// answerSolid gives the moves as the position was asked. Row lengths get rows and columns.
func (e *Engine) answerSolid(cursor *segment.Cursor, p lattice.Position) (Answer, error) {
	if err := checkPosition(p); err != nil {
		return Answer{}, err
	}
	placed, turn, err := e.placeSolid(p)
	if err != nil {
		return Answer{}, err
	}
	moves, err := e.winningMoves(cursor, placed)
	if err != nil {
		return Answer{}, About(p, err)
	}
	for i := range moves {
		moves[i].Cell = turn.Back().Of(moves[i].Cell)
	}
	slices.SortFunc(moves, func(a, b lattice.Move) int { return slices.Compare(a.Cell[:], b.Cell[:]) })
	for i := 0; i < len(moves) && !p.IsSolid(); i++ {
		moves[i] = lattice.Move{Row: moves[i].Cell[1], Col: moves[i].Cell[2]}
	}
	return Answer{Position: p, Outcome: outcomeOf(len(moves) == 0), WinningMoves: moves}, nil
}

// winningBites is winningBitesOfRows for a box without rows.
func (e *Engine) winningBites(cursor *segment.Cursor, p lattice.Position) ([]lattice.Move, error) {
	moves := []lattice.Move{}
	for chain := range e.box.Chains(p) {
		height, err := e.winningCut(cursor, chain, 0)
		if err != nil {
			return nil, err
		} else if height < chain.Height {
			moves = append(moves, e.box.Cut(chain.Index, height))
		}
	}
	return moves, nil
}
