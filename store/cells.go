package store

import (
	"iter"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// Cells returns N for a database of all positions with at most N cells, and otherwise 0.
func (db *DB) Cells() int { return db.board().Cells }

// SummaryByCells is Summary for all positions with at most so many cells.
func (db *DB) SummaryByCells(cells int) (Summary, error) {
	return db.summary(lattice.Board{Cells: cells})
}

// PPositionsByCells is PPositions for all positions with at most so many cells.
func (db *DB) PPositionsByCells(cells int) iter.Seq2[[]int, error] {
	return pPositions(db, lattice.Board{Cells: cells}, rowLengths)
}
