package length

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/rules"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

// A minimax finds lengths from the definition, with the outcomes of the rules' solver.
type minimax struct {
	solver rules.Solver
	known  map[string]int
}

func (m minimax) plies(p lattice.Position) int {
	plies, seen := m.known[p.String()]
	if seen {
		return plies
	}
	loses := m.solver.IsP(p)
	for move := range p.Moves() {
		left := p.Bite(move)
		if loses {
			plies = max(plies, m.plies(left)+1)
		} else if m.solver.IsP(left) && (plies == 0 || m.plies(left)+1 < plies) {
			plies = m.plies(left) + 1
		}
	}
	m.known[p.String()] = plies
	return plies
}

func (m minimax) check(t *testing.T, positions ...lattice.Position) {
	t.Helper()
	games, err := Games(t.Context(), positions, true, testMemory)
	chomptest.Must(t, err)
	for i, game := range games {
		p := positions[i]
		sameMove := func(a lattice.Move, b [2]int) bool { return b == [2]int{a.Row, a.Col} }
		if game.Err != nil || game.Plies != m.plies(p) || len(game.Line) != game.Plies+1 || !slices.EqualFunc(game.WinningMoves(), m.solver.WinningMoves(p), sameMove) {
			t.Fatalf("%v: got %+v, want %d plies", p, game, m.plies(p))
		}
		for _, win := range game.Wins {
			if win.Plies != m.plies(p.Bite(win.Move))+1 {
				t.Fatalf("%v: got %+v", p, win)
			}
		}
		for turn, move := range game.Line {
			if !p.Has(move) || m.plies(p) != game.Plies-turn {
				t.Fatalf("%v: the line %v is not best at %v", positions[i], game.Line, p)
			}
			p = p.Bite(move)
		}
		if len(p) > 0 {
			t.Fatalf("%v: the line %v leaves %v", positions[i], game.Line, p)
		}
	}
}

const testMemory = 400_000_000

func TestGamesFollowTheDefinition(t *testing.T) {
	m := minimax{rules.Solver{}, map[string]int{}}
	var all []lattice.Position
	for _, p := range rules.Positions(5, 6) {
		all = append(all, p)
		m.check(t, p)
	}
	m.check(t, all...)
	m.check(t, lattice.Position{30, 2}, slices.Repeat([]int{1}, 30), lattice.Position{4, 4, 4, 4})

	random := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		p := lattice.Position{1 + random.IntN(10)}
		for range random.IntN(9) {
			p = append(p, 1+random.IntN(p[len(p)-1]))
		}
		m.check(t, p)
	}
}

func TestKnownLengths(t *testing.T) {
	hook := append(lattice.Position{3200}, slices.Repeat([]int{1}, 3199)...) // over ten million positions
	for _, c := range []struct {
		p     lattice.Position
		plies int
	}{
		{lattice.Board{Rows: 4, Cols: 7}.Position(), 17},
		{lattice.Board{Rows: 5, Cols: 6}.Position(), 15},
		{lattice.Board{Rows: 6, Cols: 8}.Position(), 21},
		{lattice.Position{lattice.MaxSide}, 1},
		{hook, 2 * 3199}, // the loser eats one cell, and the winner must mirror it
	} {
		if testing.Short() && len(c.p) == len(hook) {
			continue
		}
		games, err := Games(t.Context(), []lattice.Position{c.p}, false, testMemory)
		if err != nil || games[0].Err != nil || games[0].Plies != c.plies {
			t.Errorf("%v: got %+v, %v; want %d", c.p.Bounds(), games, err, c.plies)
		}
	}
}

func TestLimitAndCancelling(t *testing.T) {
	square := func(side int) lattice.Position { return lattice.Board{Rows: side, Cols: side}.Position() }
	games, err := Games(t.Context(), []lattice.Position{square(15), square(2), square(lattice.MaxSide)}, false, testMemory)
	if err != nil || !errors.Is(games[0].Err, failure.ErrInput) || games[1].Plies != 3 || !errors.Is(games[2].Err, failure.ErrInput) {
		t.Errorf("got %+v, %v", games, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Games(ctx, []lattice.Position{square(5)}, false, testMemory); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
