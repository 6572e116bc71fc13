package rulecheck

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest/rules"
)

// A game lists the children of each rank, found by searching a list of all positions.
type game struct {
	box      *Box
	children [][]int
}

func gameOf(t *testing.T, box *Box, positions [][]int, bite func(position []int, stack, height int) []int) game {
	t.Helper()
	g := game{box, make([][]int, 1)}
	for i, position := range positions {
		if got := box.position(uint64(i + 1)); !slices.Equal(got[:len(position)], position) {
			t.Fatalf("rank %d is %v, want %v", i+1, got, position)
		}
		var children []int
		for stack, height := range position {
			for cut := range height {
				if at, found := slices.BinarySearchFunc(positions, bite(position, stack, cut), slices.Compare); found {
					children = append(children, at+1)
				}
			}
		}
		g.children = append(g.children, children)
	}
	return g
}

func (g game) wins(rank int, stored outcomes) bool {
	return slices.ContainsFunc(g.children[rank], func(child int) bool { return stored[child] })
}

func TestChecksOfStacksFindExactlyTheBreaches(t *testing.T) {
	var games []game
	for _, sides := range [][3]int{
		{1, 1, 1}, {1, 1, 7}, {1, 3, 6}, {2, 2, 9}, {2, 3, 5}, {3, 3, 2}, {3, 3, 5}, {2, 5, 4}, {3, 4, 3}, {3, 2, 3},
		{3, 1, 4}, {4, 1, 1},
	} {
		games = append(games, gameOf(t, NewBox(Board{Sides: sides}), rules.Solids(sides), func(p []int, stack, height int) []int {
			return rules.BiteSolid(p, sides[1], stack, height)
		}))
	}
	for _, cells := range []int{1, 2, 9, 34} {
		games = append(games, gameOf(t, NewBox(Board{Cells: cells}), rules.UpTo(cells), func(p []int, row, length int) []int {
			return slices.DeleteFunc(rules.BiteSolid(p, len(p), row, length), func(n int) bool { return n == 0 })
		}))
	}
	random := rand.New(rand.NewPCG(5, 6))
	for _, g := range games {
		stored := make(outcomes, len(g.children))
		for rank := 1; rank < len(stored); rank++ {
			stored[rank] = !g.wins(rank, stored)
		}
		for flips, limit := range []uint64{1 << 30, 1 << 13, 1 << 9, max(1, uint64(len(stored))/2000)} {
			want := map[uint64]Breach{}
			for rank := 1; rank < len(stored); rank++ {
				if wins := g.wins(rank, stored); wins && stored[rank] {
					want[uint64(rank)] = FalseP
				} else if !wins && !stored[rank] {
					want[uint64(rank)] = FalseN
				}
			}
			checkWhole(t, g.box, stored, limit, want)
			if flips < 2 {
				checkBySamples(t, g.box, stored, want)
			}
			rank := 1 + random.IntN(len(stored)-1)
			stored[rank] = !stored[rank]
		}
	}
}

func checkWhole(t *testing.T, b *Box, stored outcomes, limit uint64, want map[uint64]Breach) {
	t.Helper()
	got, checker := map[uint64]Breach{}, b.NewChecker(stored.Each)
	var covered uint64
	for piece := range b.Pieces(limit, allStored) {
		covered += piece.Hi - piece.Lo
		if err := checker.Check(piece, func(breach Breach, rank uint64) { got[rank] = breach }); err != nil {
			t.Fatal(err)
		}
	}
	if covered != uint64(len(stored)) || !maps.Equal(got, want) {
		t.Fatalf("%v of %d ranks, in pieces of %d: covered %d, and got %v, want %v", b.Sides, len(stored), limit, covered, got, want)
	}
}

func checkBySamples(t *testing.T, b *Box, stored outcomes, want map[uint64]Breach) {
	t.Helper()
	got, asymmetric := map[uint64]Breach{}, 0
	sampler := b.NewSampler(stored.IsP, func(breach Breach, rank uint64) {
		if breach == Asymmetric {
			asymmetric++
		} else {
			got[rank] = breach
		}
	})
	var errs []error
	for rank := 1; rank < len(stored); rank++ {
		errs = append(errs, sampler.Add(uint64(rank)))
	}
	if err := errors.Join(append(errs, sampler.Flush())...); err != nil {
		t.Fatal(err)
	}
	unmirrored := b.Sides[0] <= b.Sides[1] && b.Sides[1] <= b.Sides[2] && sampler.Mirrored < b.SquareRanks()-1
	if !maps.Equal(got, want) || len(want) == 0 && asymmetric > 0 || unmirrored {
		t.Fatalf("%v of %d ranks: got %v, want %v; %d of %d mirrored are asymmetric",
			b.Sides, len(stored), got, want, asymmetric, sampler.Mirrored)
	}
}
