package length

import (
	"context"
	"slices"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// A Game is best play from a position, or why that was not found.
type Game struct {
	// Plies does not count the poison's bite.
	Plies int
	Wins  []Win
	// Line, if it was asked for, takes the first best bite by row and then column at
	// each turn, and ends with the poison.
	Line []lattice.Move
	Err  error
}

// A Win is a winning move, and the plies that the game then lasts, with that move.
type Win struct {
	lattice.Move
	Plies int `json:"length"`
}

// WinningMoves returns the moves of the Wins.
func (g Game) WinningMoves() []lattice.Move {
	moves := make([]lattice.Move, len(g.Wins))
	for i, win := range g.Wins {
		moves[i] = win.Move
	}
	return moves
}

// Games returns the Game of each position. It holds one table at a time, which the
// positions share where that is less work. A table may take so many bytes of memory.
func Games(ctx context.Context, positions []lattice.Position, withLines bool, memory uint64) ([]Game, error) {
	games := make([]Game, len(positions))
	var union lattice.Position
	var apart uint64
	for i, p := range positions {
		t, err := newTable(p, memory)
		if err != nil {
			games[i].Err = err
			continue
		}
		apart += t.Positions()
		union = union.Union(p)
	}
	shared, _ := newTable(union, memory) // nil if it is too large
	for i, p := range positions {
		if games[i].Err != nil {
			continue
		}
		t := shared
		if t == nil || t.Positions() > apart {
			t, _ = newTable(p, memory) // it fitted above
		}
		if t.plies == nil {
			if err := t.solve(ctx); err != nil {
				return nil, err
			}
		}
		games[i] = t.game(p, withLines)
	}
	return games, nil
}

func (t *table) game(p lattice.Position, withLine bool) Game {
	game := Game{Plies: int(t.plies[t.Rank(p)]), Wins: []Win{}}
	eaten := make([]uint64, p[0])
	t.eachChild(p, eaten, func(move lattice.Move, child uint32) {
		if child%2 == 0 {
			game.Wins = append(game.Wins, Win{move, int(child) + 1})
		}
	})
	slices.Reverse(game.Wins)
	for left := game.Plies; withLine && left >= 0; left-- {
		best := lattice.Move{Row: 1, Col: 1}
		clear(eaten[:p[0]])
		t.eachChild(p, eaten, func(move lattice.Move, child uint32) {
			if int(child) == left-1 {
				best = move
			}
		})
		game.Line = append(game.Line, best)
		p = p.Bite(best)
	}
	return game
}
