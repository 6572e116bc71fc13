package compute_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/compute"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/sieve"
)

func TestThreadsThatShareTheFirstBlocksGiveTheBytesOfOne(t *testing.T) {
	const blockSize = 1 << 22
	random := rand.New(rand.NewPCG(3, 3))
	for _, board := range []lattice.Board{
		{Rows: 13, Cols: 14}, {Rows: 9, Cols: 22}, {Rows: 5, Cols: 100},
		lattice.BoardOf(lattice.Position{40, 40, 36, 30, 20, 12, 8, 4}),
		lattice.BoardOf(lattice.Position{24, 24, 24, 24, 24, 24, 24, 24, 3}),
	} {
		box := chomptest.Value(lattice.NewBox(board))
		if sieve.Chained(box, blockSize) || sieve.ChainedStart(box, blockSize) == nil {
			t.Fatalf("%v does not begin with a chain and go on in blocks", board)
		}
		want := chomptest.Value(compute.Box(t.Context(), box, blockSize))
		first := slices.Clone(want[:min(len(want), 8)])
		for range 2 { // in order, and then as a check may take them
			pool := compute.NewPool(box, blockSize, 3)
			for _, s := range first {
				got := chomptest.Value(pool.Compute(t.Context(), compute.Job{Ranks: s.Range, Sources: want}))
				if !bytes.Equal(got.Encoded(), s.Encoded()) {
					t.Errorf("%v: ranks %v differ", board, s.Range)
				}
			}
			random.Shuffle(len(first), func(i, j int) { first[i], first[j] = first[j], first[i] })
		}
	}
}
