// Package grundy computes Sprague-Grundy values of Chomp positions. The poison
// may not be bitten, so the lone poison has the value 0.
package grundy

import (
	"context"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// Options bounds and watches a computation.
type Options struct {
	Threads int    // at most; fewer run if memory is short
	Memory  uint64 // in bytes
	// Progress, if not nil, is told now and then how many positions have their
	// value. The answer may come before all do. Calls do not overlap.
	Progress func(done, total uint64)
}

// A Table holds the value of the r x c rectangle at [r-1][c-1].
type Table [][]int

// Rectangles returns the values of all rectangles inside a board.
func Rectangles(ctx context.Context, board lattice.Board, options Options) (Table, error) {
	wide, err := wideRectangles(ctx, board.Wide(), options)
	if err != nil {
		return nil, err
	}
	table := make(Table, board.Rows)
	for row := range table {
		table[row] = make([]int, board.Cols)
		for col := range table[row] {
			table[row][col] = wide[min(row, col)][max(row, col)]
		}
	}
	return table, nil
}

// wideRectangles fills in the rectangles with rows <= columns.
func wideRectangles(ctx context.Context, board lattice.Board, options Options) (Table, error) {
	table := Table{make([]int, board.Cols)}
	for col := range table[0] {
		table[0][col] = col // one row is a Nim pile
	}
	if board.Rows == 1 {
		return table, nil
	}
	box, threads, err := fit(board, options)
	if err != nil {
		return nil, err
	}
	var ranks []uint64 // rising
	for cols := 2; cols <= board.Cols; cols++ {
		for rows := 2; rows <= min(cols, board.Rows); rows++ {
			ranks = append(ranks, box.Rank(lattice.Board{Rows: rows, Cols: cols}.Position()))
		}
	}
	values, err := byPasses(ctx, box, ranks, threads, options.Progress)
	if err != nil {
		return nil, err
	}
	for range board.Rows - 1 {
		table = append(table, make([]int, board.Cols))
	}
	for i, rank := range ranks {
		rectangle := box.Unrank(rank).Bounds()
		table[rectangle.Rows-1][rectangle.Cols-1] = values[i]
	}
	return table, nil
}
