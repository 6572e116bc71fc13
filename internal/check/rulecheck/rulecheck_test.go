package rulecheck

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest/rules"
)

// outcomes says of each rank whether it is P.
type outcomes []bool

func (o outcomes) IsP(rank uint64) (bool, error) { return o[rank], nil }

// Each gives batches of many sizes.
func (o outcomes) Each(lo, hi uint64, visit func([]uint64)) error {
	var ranks []uint64
	for rank := lo; rank < hi; rank++ {
		if o[rank] {
			ranks = append(ranks, rank)
		}
	}
	for batch := range slices.Chunk(ranks, []int{1, 3, 40, 512}[(lo+hi)%4]) {
		visit(batch)
	}
	return nil
}

func rankOf(b *Box, position []int) uint64 {
	rank, _ := b.after(position)
	return rank
}

func allStored(lo, hi uint64) uint64 { return hi - lo }

func TestEachPositionsWinsAreCountedInAnyPiece(t *testing.T) {
	random, solver := rand.New(rand.NewPCG(1, 2)), rules.Solver{}
	for range 150 {
		shape := rules.RandomShape(random, 7, 9)
		b, positions, stored := NewBox(Board{Rows: shape}), rules.Under(shape), outcomes{false}
		for _, position := range positions {
			stored = append(stored, solver.IsP(position))
		}
		checker := b.NewChecker(stored.Each)
		for piece := range b.Pieces(1+random.Uint64N(1<<random.IntN(9)), allStored) {
			if err := checker.Check(piece, func(_ Breach, rank uint64) { t.Fatalf("%v: a breach at %d", shape, rank) }); err != nil {
				t.Fatal(err)
			}
			for rank := max(piece.Lo, 1); rank < piece.Hi; rank++ {
				if got, want := checker.Wins()[rank-piece.Lo], len(solver.WinningMoves(positions[rank-1])); int(got) != want {
					t.Fatalf("%v in %v of %v: got %d, want %d", positions[rank-1], piece, shape, got, want)
				}
			}
		}
	}
}

func TestHundredsOfFalseWinsAreNotTakenForNone(t *testing.T) {
	for _, shape := range [][]int{{600}, {270, 3, 1}} {
		b := NewBox(Board{Rows: shape})
		stored := append(outcomes{false}, slices.Repeat(outcomes{true}, int(b.all.count()-1))...)
		checkWhole(t, b, stored, 1<<20, breaches(b, stored))
	}
}

// breaches tries every move of every position.
func breaches(b *Box, stored outcomes) map[uint64]Breach {
	found := map[uint64]Breach{}
	for rank := uint64(1); rank < uint64(len(stored)); rank++ {
		position, wins := b.position(rank), false
		for row, length := range position {
			for left := range length {
				after := slices.Clone(position)
				for below := row; below < len(after); below++ {
					after[below] = min(after[below], left)
				}
				wins = wins || stored[rankOf(b, after)]
			}
		}
		if wins && stored[rank] {
			found[rank] = FalseP
		} else if !wins && !stored[rank] {
			found[rank] = FalseN
		}
	}
	return found
}

func TestChecksFindExactlyTheBreaches(t *testing.T) {
	random, solver := rand.New(rand.NewPCG(3, 4)), rules.Solver{}
	boards := [][]int{{1}, {9}, {12, 12}, {10, 10, 10}, {5, 5, 5, 5, 5}, {7, 7, 7, 7, 7}}
	for range 30 {
		boards = append(boards, rules.RandomShape(random, 6, 9))
	}
	for _, board := range boards {
		b, stored := NewBox(Board{Rows: board}), outcomes{false}
		for _, position := range rules.Under(board) {
			stored = append(stored, solver.IsP(position))
		}
		for flips := range 12 {
			want, whole, sampled := breaches(b, stored), map[uint64]Breach{}, map[uint64]Breach{}
			var covered, asymmetric uint64
			var errs []error
			checker := b.NewChecker(stored.Each)
			for piece := range b.Pieces(1<<flips, allStored) {
				covered += piece.Hi - piece.Lo
				errs = append(errs, checker.Check(piece, func(breach Breach, rank uint64) { whole[rank] = breach }))
			}
			sampler := b.NewSampler(stored.IsP, func(breach Breach, rank uint64) {
				if breach == Asymmetric {
					asymmetric++
				} else {
					sampled[rank] = breach
				}
			})
			for rank := range covered - 1 {
				errs = append(errs, sampler.Add(rank+1))
			}
			if err := errors.Join(append(errs, sampler.Flush())...); err != nil {
				t.Fatal(err)
			}
			if covered != uint64(len(stored)) || !maps.Equal(whole, want) || !maps.Equal(sampled, want) || flips == 0 && len(want)+int(asymmetric) > 0 {
				t.Fatalf("%v after %d flips: want %v, got %v in pieces, and %v by sampling with %d asymmetric", board, flips, want, whole, sampled, asymmetric)
			}
			rank := 1 + random.IntN(len(stored)-1)
			stored[rank] = !stored[rank]
		}
	}
}
