package grundy

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/rules"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

// Value asks about one position.
func Value(ctx context.Context, p lattice.Position, options Options) (int, error) {
	results, err := Values(ctx, []lattice.Position{p}, options)
	if err != nil {
		return 0, err
	}
	return results[0].Value, results[0].Err
}

func TestManyValuesFollowTheDefinition(t *testing.T) {
	var positions []lattice.Position
	for _, p := range slices.Concat(rules.Positions(6, 5), rules.Positions(2, 30), rules.Positions(3, 3)) {
		positions = append(positions, p)
	}
	tooLarge := lattice.Board{Rows: 20, Cols: 20}.Position()
	results := chomptest.Value(Values(t.Context(), append(positions, tooLarge), Options{Threads: 2, Memory: 1 << 28}))
	if err := results[len(positions)].Err; !errors.Is(err, failure.ErrInput) {
		t.Errorf("20x20 gave %v", err)
	}
	values := map[string]int{} // each position comes after its children
	for i, p := range positions {
		options := map[int]bool{}
		for move := range p.Moves() {
			options[values[p.Bite(move).String()]] = true
		}
		want := 0
		for options[want] {
			want++
		}
		values[p.String()] = want
		if results[i] != (Result{Value: want}) {
			t.Fatalf("%v: got %v, want %d", p, results[i], want)
		}
	}
}

func TestBoxesShareASearchOnlyWhereThatSavesWork(t *testing.T) {
	var questions []question
	for _, sides := range [][2]int{{3, 200}, {3, 150}, {2, 90}, {12, 12}, {5, 9}} {
		box := chomptest.Box(t, sides[0], sides[1])
		questions = append(questions, question{position: box.Position(), under: box.Positions()})
	}
	searches := planSearches(questions, Options{Threads: 1, Memory: 1 << 30})
	if len(searches) != 2 || len(searches[0].questions) != 2 || len(searches[1].questions) != 3 {
		t.Errorf("want 12x12 and 3x200, got %d searches", len(searches))
	}
}
