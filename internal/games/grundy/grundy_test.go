package grundy

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

var roomy = Options{Threads: 2, Memory: 2 << 30}

// A definition computes values as the least that no move reaches.
type definition map[string]int

func (d definition) value(p lattice.Position) int {
	key := p.String()
	value, seen := d[key]
	if !seen {
		reached := make([]bool, p.Cells()+1)
		for m := range p.Moves() {
			reached[d.value(p.Bite(m))] = true
		}
		value = slices.Index(reached, false)
		d[key] = value
	}
	return value
}

func TestEveryMethodFollowsTheDefinition(t *testing.T) {
	box, want := chomptest.Value(lattice.NewBox(lattice.Board{Rows: 6, Cols: 7})), definition{}
	var ranks []uint64
	for rank := range box.Positions() {
		ranks = append(ranks, rank+1)
	}
	for i, got := range chomptest.Value(byPasses(t.Context(), box, ranks, 1, nil)) {
		p := box.Unrank(ranks[i])
		values := []int{got}
		if i%7 == 0 || len(p) == 1 || p[1] == 1 {
			values = append(values, chomptest.Value(Value(t.Context(), p, roomy)), chomptest.Value(Value(t.Context(), p.Transpose(), roomy)))
		}
		if slices.Min(values) != want.value(p) || slices.Max(values) != want.value(p) {
			t.Fatalf("%v: got %v, want %d", p, values, want.value(p))
		}
	}
}

func TestTablesInEitherOrientation(t *testing.T) {
	want := definition{}
	for _, board := range []lattice.Board{{Rows: 1, Cols: 1}, {Rows: 1, Cols: 9}, {Rows: 9, Cols: 1}, {Rows: 2, Cols: 2}, {Rows: 4, Cols: 7}, {Rows: 7, Cols: 4}} {
		table := chomptest.Value(Rectangles(t.Context(), board, roomy))
		for rows := 1; rows <= board.Rows; rows++ {
			for cols := 1; cols <= board.Cols; cols++ {
				if got, want := table[rows-1][cols-1], want.value(lattice.Board{Rows: rows, Cols: cols}.Position()); got != want {
					t.Errorf("%dx%d in %v: got %d, want %d", rows, cols, board, got, want)
				}
			}
		}
	}
}

func TestPublishedValues(t *testing.T) {
	threeRows := known.Sequence("A069001")
	for i, got := range chomptest.Value(Rectangles(t.Context(), lattice.Board{Rows: 3, Cols: len(threeRows)}, roomy))[2] {
		if uint64(got) != threeRows[i] {
			t.Errorf("3x%d: got %d, want %d", i+1, got, threeRows[i])
		}
	}
	side := 12
	if testing.Short() {
		side = 10
	}
	checkSquares(t, side)
}

func checkSquares(t testing.TB, side int) {
	t.Helper()
	table := chomptest.Value(Rectangles(t.Context(), lattice.Board{Rows: side, Cols: side}, roomy))
	for i, want := range known.Sequence("A225366")[:side] {
		if got := table[i][i]; uint64(got) != want {
			t.Errorf("%dx%d: got %d, want %d", i+1, i+1, got, want)
		}
	}
}

func TestValuesPast255(t *testing.T) {
	if testing.Short() {
		t.Skip("takes 432 passes")
	}
	if got := chomptest.Value(Value(t.Context(), lattice.Position{200, 200, 200}, roomy)); got != 431 {
		t.Errorf("3x200: got %d, want 431", got)
	}
}

func TestThreadsChangeNothing(t *testing.T) {
	box := chomptest.Value(lattice.NewBox(lattice.Board{Rows: 11, Cols: 11})) // long enough for passes to overlap
	random := rand.New(rand.NewPCG(17, 18))
	var ranks []uint64
	for rank := uint64(1); rank < box.Ranks().Hi; rank += 1 + random.Uint64N(2000) {
		ranks = append(ranks, rank)
	}
	if !slices.Equal(chomptest.Value(byPasses(t.Context(), box, ranks, 3, nil)), chomptest.Value(byPasses(t.Context(), box, ranks, 1, nil))) {
		t.Error("three threads gave other values than one")
	}
}

func TestLongArmsNeedNoBox(t *testing.T) {
	p := append(lattice.Position{40, 2}, slices.Repeat([]int{1}, 38)...) // 40x40 has too many ranks
	if got, want := chomptest.Value(Value(t.Context(), p, roomy)), (definition{}).value(p); got != want {
		t.Errorf("got %d, want %d", got, want)
	}
}

func TestPassesUnderAShapeMayOverlap(t *testing.T) {
	for _, shape := range []lattice.Position{{90, 30, 12, 9, 4, 4, 1, 1}, {60, 60, 60, 3, 3, 3, 1, 1, 1}} {
		box := chomptest.Value(lattice.NewBox(lattice.BoardOf(shape)))
		var ranks []uint64
		for rank := uint64(1); rank < box.Ranks().Hi; rank += 9973 {
			ranks = append(ranks, rank)
		}
		want := chomptest.Value(byPasses(t.Context(), box, ranks, 1, nil))
		if !slices.Equal(chomptest.Value(byPasses(t.Context(), box, ranks, 3, nil)), want) {
			t.Errorf("%v: three threads disagree with one", shape)
		}
	}
}

func TestLargePositionsAreRefused(t *testing.T) {
	for board, cause := range map[lattice.Board]string{
		{Rows: 20, Cols: 20}:      "137,846,528,819 positions, and the limit is 2.0 GiB",
		{Rows: 1000000, Cols: 2}:  "limit is 2.0 GiB",
		{Rows: 40, Cols: 40}:      "overflow",
		{Rows: 1000, Cols: 10000}: "overflow",
	} {
		_, valueErr := Value(t.Context(), board.Position(), roomy)
		_, tableErr := Rectangles(t.Context(), board, roomy)
		for _, err := range []error{valueErr, tableErr} {
			if !errors.Is(err, failure.ErrInput) || !strings.Contains(err.Error(), cause) {
				t.Errorf("%v: got %v, want %q", board, err, cause)
			}
		}
	}
}

func TestCancellingStopsEveryThread(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options := Options{Threads: 4, Memory: roomy.Memory, Progress: func(done, _ uint64) {
		if done > 50_000 {
			cancel()
		}
	}}
	if _, err := Rectangles(ctx, lattice.Board{Rows: 12, Cols: 12}, options); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkSquaresTo14 also checks every published square.
func BenchmarkSquaresTo14(b *testing.B) {
	for b.Loop() {
		checkSquares(b, 14)
	}
}
