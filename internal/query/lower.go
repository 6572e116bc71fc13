package query

import (
	"context"
	"slices"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// IsOverLowerRows reports whether p fixes the rows from the third down, and lets the two
// above be as short as they can. Its matches come in dictionary order, however the box lies.
func (p Pattern) IsOverLowerRows() bool {
	lower, fixed := p.LowerRows()
	return fixed && p.least()[0] == max(1, rowLength(lower, 0))
}

func (s Selection) isOverLowerRows() bool { return s.Board.HasRows() && s.Pattern.IsOverLowerRows() }

// eachOverLowerRows visits the P-positions of a selection that isOverLowerRows.
// visit must not keep the position.
func (e *Engine) eachOverLowerRows(ctx context.Context, s Selection, visit func(lattice.Position) error) error {
	board, err := s.Envelope()
	if err != nil {
		return err
	}
	lower, _ := s.Pattern.LowerRows()
	turned := !e.box.Holds(s.Board)
	cursor := e.cursor(ctx)
	defer e.cursors.Put(cursor)
	// Two P-positions with the same lower rows differ in both of the others, or one would
	// have a bite to the other. So only the second rows that have none yet are looked up.
	var open []int
	if len(lower) == 0 {
		open = []int{0}
	}
	p := append(lattice.Position{0, 0}, lower...)
	longestSecond := rowLength(board.Position(), 1)
	for first := max(1, rowLength(lower, 0)); first <= board.Cols; first++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		if first <= longestSecond {
			open = append(open, first)
		}
		for i, second := range open {
			p[0], p[1] = first, second
			stored := p.Trimmed()
			if turned {
				stored = stored.Transpose()
			}
			isP, err := cursor.IsP(e.box.Rank(stored))
			if err != nil {
				return err
			} else if !isP {
				continue
			}
			if s.Pattern.Matches(p.Trimmed()) {
				if err := visit(p.Trimmed()); err != nil {
					return err
				}
			}
			// Every position with a longer second row has a bite to one with equal top rows.
			if first == second {
				longestSecond = second
			}
			open = slices.Delete(open, i, i+1)
			break
		}
	}
	return nil
}
