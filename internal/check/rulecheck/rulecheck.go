// Package rulecheck holds stored outcomes against the rules of Chomp: no move leads
// from a P-position to another, and some move leads from every N-position to one.
// Only the true outcomes satisfy both everywhere.
//
// It imports nothing from the rest of the project. It ranks positions and makes
// moves by itself, so a mistake in the lattice or the sieve cannot hide here too.
package rulecheck

import "errors"

// ErrUnavailable is the error for ranks that have no stored outcome.
var ErrUnavailable = errors.New("no stored answer")

// A Reader passes the stored P ranks from lo up to hi to visit, in rising batches.
type Reader func(lo, hi uint64, visit func(ranks []uint64)) error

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
