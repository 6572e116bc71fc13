// Package rulecheck holds stored outcomes against the rules of Chomp: no move leads
// from a P-position to another, and some move leads from every N-position to one.
// Only the true outcomes satisfy both everywhere.
//
// It imports nothing from the rest of the project. It ranks positions and makes
// moves by itself, so a mistake in the lattice or the sieve cannot hide here too.
package rulecheck

import (
	"errors"
	"sort"
)

// ErrUnavailable is what a Store returns for ranks that it has no answers for.
var ErrUnavailable = errors.New("no stored answer")

// A Store gives the answers to be checked. One goroutine uses it at a time.
type Store interface {
	// Each passes the P ranks from lo up to hi to visit, in rising batches.
	Each(lo, hi uint64, visit func(ranks []uint64)) error
	// IsP is quickest when ranks rise from call to call.
	IsP(rank uint64) (bool, error)
}

// A Breach is a way in which a stored outcome is wrong.
type Breach int

// The breaches.
const (
	FalseP     Breach = iota // stored as P, with a move to a stored P
	FalseN                   // stored as N, with no such move
	Asymmetric               // stored with another outcome than its transpose
)

// A Report receives each breach, with the rank of its position.
type Report func(breach Breach, rank uint64)

// A Box numbers the positions under a board in lexicographic order, from the empty
// board at 0. A position is the lengths of all its rows, zeros included.
type Box struct {
	rows, cols int
	limits     []int // the board's row lengths
	// before[row][n] counts the ways to fill this row and those below it so that
	// this one has fewer than n cells. A rank is the sum of one entry for each row.
	before [][]uint64

	// A board without rows has these in their place (stacks.go).
	all   ways
	sides [3]int // of three dimensions
}

// NewBox returns the Box of the board with these row lengths, whose ranks fit 63 bits.
func NewBox(limits []int) *Box {
	b := &Box{rows: len(limits), cols: limits[0], limits: limits, before: make([][]uint64, len(limits))}
	for row := b.rows - 1; row >= 0; row-- {
		b.before[row] = make([]uint64, limits[row]+2)
		for n := range limits[row] + 1 {
			b.before[row][n+1] = b.before[row][n] + b.fillings(row+1, n)
		}
	}
	return b
}

// fillings counts the ways to fill the rows from row on with at most n cells each.
func (b *Box) fillings(row, n int) uint64 {
	if row == b.rows {
		return 1
	}
	return b.before[row][min(n, b.limits[row])+1]
}

// SquareRanks returns how many ranks, from 0, may have their transposes in the box.
// In a rectangle they all have.
func (b *Box) SquareRanks() uint64 {
	switch {
	case !b.hasStacks():
		return b.fillings(0, min(b.rows, b.cols))
	case b.sides[0] != b.sides[1]:
		return b.all.before[min(b.sides[1], b.sides[2])+1]
	}
	return b.ranks()
}

func (b *Box) ranks() uint64 {
	if b.hasStacks() {
		return b.all.count()
	}
	return b.fillings(0, b.cols)
}

func (b *Box) holds(position []int) bool {
	for row, n := range position {
		if row == b.rows || n > b.limits[row] {
			return false
		}
	}
	return true
}

func (b *Box) rank(position []int) (rank uint64) {
	for row, n := range position {
		rank += b.before[row][n]
	}
	return rank
}

// Position returns the row lengths of a rank, or its heights row by row.
func (b *Box) Position(rank uint64) []int {
	if b.hasStacks() {
		return b.stacksOf(rank)
	}
	position := make([]int, b.rows)
	for row, before := range b.before {
		position[row] = sort.Search(b.limits[row], func(n int) bool { return before[n+1] > rank })
		rank -= before[position[row]]
	}
	return position
}
