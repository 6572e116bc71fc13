package check

import (
	"context"
	"fmt"
	"sort"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
)

// checkEqualArms holds the counts of the largest square against Gale's rule. A position whose
// first row and first column both have n cells is won by biting (2,2), and then copying each move
// in the other arm. So the bare L is the only P-position among them, and by symmetry
//
//	P(n x n) = 2 P((n-1) x n) - P((n-1) x (n-1)) + 1.
//
// Unlike a sample, this notices nearly any one wrong outcome with a side of n in that square.
func (c *checker) checkEqualArms(ctx context.Context) error {
	n := sort.Search(c.box.Rows, func(i int) bool { return !c.box.Holds(lattice.Board{Rows: i + 1, Cols: i + 1}) })
	if n < 2 || !c.sound.Covers(c.box.Ranks()) {
		return nil
	}
	db, err := query.Over(c.db)
	if err != nil {
		return err
	}
	var counts []uint64
	for _, board := range []lattice.Board{{Rows: n, Cols: n}, {Rows: n - 1, Cols: n}, {Rows: n - 1, Cols: n - 1}} {
		own, err := lattice.NewBox(board)
		if err != nil {
			return err
		}
		advance, stopMeter := c.meter("counting "+board.String(), own.Positions())
		totals, err := db.Totals(query.AllowDisputed(ctx), board, advance)
		stopMeter()
		if err != nil {
			return err
		}
		counts = append(counts, totals.PPositions)
	}
	c.report.Sample.EqualArms = n
	if want := 2*counts[1] - counts[2] + 1; counts[0] != want {
		c.breaksEqualArms = true
		problem := fmt.Sprintf("%[1]dx%[1]d has %d P-positions, and Gale's rule for equal arms gives %d", n, counts[0], want)
		c.report.addFault(catalog.SummaryName, problem)
	}
	return nil
}
