package periods

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/chomptest/rules"
	"github.com/chomp-cluster/chomp/internal/compute"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
)

func solve(t testing.TB, lower lattice.Position, maxWidth int) *Table {
	t.Helper()
	table, err := Solve(t.Context(), lower, Options{MaxWidth: maxWidth})
	chomptest.Must(t, err)
	return table
}

// A census holds the first row of each P-position up to a width, by lower rows and
// then by second row.
type census map[string]map[int]int

func (c census) add(p lattice.Position) error {
	lower := p[min(2, len(p)):].String()
	if c[lower] == nil {
		c[lower] = map[int]int{}
	}
	c[lower][p[1:].Bounds().Cols] = p[0]
	return nil
}

// agree checks that every ending is true, and that its period and start are the least.
func (c census) agree(t *testing.T, table *Table, width int) {
	t.Helper()
	for lower := range table.Parts() {
		e, settled := table.Ending(lower)
		if !settled || e.Start+e.Period+slices.Max(append([]int{0}, e.Differences...)) > width {
			t.Fatalf("%v: %+v is not settled, or cannot be seen within %d", lower, e, width)
		}
		expected := func(second int) int {
			if e.Period == 0 {
				return 0
			}
			return second + e.Differences[(second-e.Start+e.Period)%e.Period]
		}
		firstRows := c[lower.String()]
		for second := e.Start; second <= width; second++ {
			want := expected(second)
			if want > width {
				want = 0
			}
			if firstRows[second] != want {
				t.Fatalf("%v: %+v, but the second row %d has the first row %d", lower, e, second, firstRows[second])
			}
		}
		if third := lower.Bounds().Cols; e.Start < third || e.Start > third && firstRows[e.Start-1] == expected(e.Start-1) {
			t.Fatalf("%v: %+v does not have the least start", lower, e)
		}
		for shift := 1; shift < e.Period; shift++ {
			if slices.Equal(e.Differences, slices.Concat(e.Differences[shift:], e.Differences[:shift])) {
				t.Fatalf("%v: %+v does not have the least period", lower, e)
			}
		}
	}
}

func TestEndingsFollowTheRules(t *testing.T) {
	const width = 40
	solver := rules.Solver{}
	for _, shape := range []lattice.Position{{}, {10}, {5, 3}, {3, 2, 2, 1}, {1, 1, 1, 1, 1, 1}} {
		table, found := solve(t, shape, lattice.MaxSide), census{}
		for lower := range table.Parts() {
			for second := lower.Bounds().Cols; second <= width; second++ {
				for first := max(second, 1); first <= width; first++ {
					if p := append(lattice.Position{first, second}, lower...).Trimmed(); solver.IsP(p) {
						chomptest.Must(t, found.add(p))
					}
				}
			}
		}
		found.agree(t, table, width)
	}
}

func TestEndingsAgreeWithTheSieve(t *testing.T) {
	for _, c := range []struct {
		lower lattice.Position
		width int
	}{{lattice.Position{430}, 1000}, {lattice.Position{14, 14}, 280}, {lattice.Position{7, 7, 7}, 110}} {
		board := lattice.Board{Rows: len(c.lower) + 2, Cols: c.width}
		box, err := lattice.NewBox(board)
		chomptest.Must(t, err)
		list, err := compute.Box(t.Context(), box, box.Ranks().Hi)
		chomptest.Must(t, err)
		table, found := solve(t, c.lower, lattice.MaxSide), census{}
		chomptest.Must(t, query.InMemory(box, list).Export(t.Context(), query.All(board), func(p lattice.Position) error {
			if len(p) > 2 && p[2] > c.lower[0] {
				return nil
			}
			return found.add(p)
		}))
		found.agree(t, table, c.width)
	}
}

func TestPublishedPeriods(t *testing.T) {
	table, got := solve(t, lattice.Position{2100}, lattice.MaxSide), map[int]int{}
	for lower := range table.Parts() {
		if e, settled := table.Ending(lower); !settled || e.Period > 1 {
			got[lower[0]] = e.Period
		}
	}
	if want := known.Periods(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestANarrowSearchSettlesLessButNeverOtherwise(t *testing.T) {
	for _, shape := range []lattice.Position{{120}, {8, 6, 2}} {
		whole := solve(t, shape, lattice.MaxSide)
		for width := 1; width < 300; width++ {
			narrow := solve(t, shape, width)
			for lower := range whole.Parts() {
				want, _ := whole.Ending(lower)
				got, settled := narrow.Ending(lower)
				// No proof can do without the P-positions up to the end of one period.
				needed := want.Start - 1
				for i, difference := range want.Differences {
					needed = max(needed, want.Start+i+difference)
				}
				if settled && (width < needed || !reflect.DeepEqual(got, want)) || !settled && width == 299 {
					t.Fatalf("%v within %d: got %+v, %t; want %+v", lower, width, got, settled, want)
				}
			}
		}
	}
}

func TestAStartInDroppedHistoryIsNotGuessed(t *testing.T) {
	p := part{third: 10, second: 25, history: []int32{5, 3, 5, 3}}
	if ending, exact := p.ending(2); exact {
		t.Errorf("got %+v", ending)
	}
	p.history[0] = 4
	if ending, exact := p.ending(2); !exact || !reflect.DeepEqual(ending, Ending{Period: 2, Start: 23, Differences: []int{3, 5}}) {
		t.Errorf("got %+v, %t", ending, exact)
	}
}

func TestLimitsAndCancelling(t *testing.T) {
	for _, lower := range []lattice.Position{{MaxThirdRow + 1}, slices.Repeat([]int{1}, MaxLowerRows+1), slices.Repeat([]int{12}, 12), {MaxThirdRow, MaxThirdRow}} {
		if _, err := Solve(t.Context(), lower, Options{MaxWidth: 10}); !errors.Is(err, failure.ErrInput) {
			t.Errorf("%v: got %v", lower.Bounds(), err)
		}
	}
	if parts, err := Count(lattice.Position{MaxThirdRow}); parts != MaxThirdRow+1 || err != nil {
		t.Errorf("got %d, %v", parts, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := Solve(ctx, lattice.Position{500}, Options{MaxWidth: 5000, Progress: func(int, int, int) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkThirdRowsTo10000(b *testing.B) {
	for b.Loop() {
		solve(b, lattice.Position{10_000}, lattice.MaxSide)
	}
}
