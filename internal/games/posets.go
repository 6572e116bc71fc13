package games

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/games/engine"
	"github.com/chomp-cluster/chomp/internal/games/infinite"
	"github.com/chomp-cluster/chomp/internal/games/poset"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// Poset reports on the partial order in a file.
func Poset(ctx context.Context, file io.Reader, config engine.Config) (*Report, error) {
	p, err := poset.Read(file)
	if err != nil {
		return nil, err
	}
	report, err := search(ctx, "A poset of "+notation.Plural(uint64(len(p.Elements)), "element"), p, config, func(name string) (any, string) {
		return map[string]string{"element": name}, "remove " + name + " and all above it"
	})
	if err != nil {
		return nil, err
	}
	// A stray word reads as a lone element, so the reader must see these.
	if lone := p.Lone(); len(lone) > 0 {
		report.note("Lone elements, related to no other: %s.", listOf(lone))
	}
	return report, nil
}

// Box reports on a box such as "3x3x3".
func Box(ctx context.Context, text string, config engine.Config) (*Report, error) {
	if board, err := infinite.Parse(text); err == nil {
		return nil, failure.Input("a box is finite; try chomp game infinite %v", board)
	}
	sides, err := poset.ParseSides(text)
	if err != nil {
		return nil, err
	}
	box, err := poset.Box(sides)
	if err != nil {
		return nil, err
	}
	return search(ctx, "Chomp on the box "+infinite.Board(sides).String(), box, config, describeCell)
}

func describeCell(cell poset.Cell) (any, string) {
	return map[string]poset.Cell{"cell": cell}, "bite " + cell.String()
}

// Divisors reports on the game of the divisors of a number such as "720".
func Divisors(ctx context.Context, text string, config engine.Config) (*Report, error) {
	n, err := notation.ParseNumber(strings.TrimSpace(text), poset.MaxNumber)
	if err != nil {
		return nil, err
	}
	divisors, err := poset.Divisors(n)
	if err != nil {
		return nil, err
	}
	game := fmt.Sprintf("The divisor game of %d, which has %s", n, notation.Plural(uint64(len(divisors.Elements)), "divisor"))
	return search(ctx, game, divisors, config, func(divisor uint64) (any, string) {
		return map[string]uint64{"divisor": divisor}, fmt.Sprintf("name %d", divisor)
	})
}

func search[E any](ctx context.Context, game string, p *poset.Poset[E], config engine.Config, describe func(E) (any, string)) (*Report, error) {
	solution, err := p.Solve(ctx, config)
	if err != nil {
		return nil, err
	}
	report := fill(newReport(game, config.Convention, "search"), solution.Answer(), describe)
	report.Positions = solution.Positions() - 1 // as in Chomp, the empty one is in no count
	report.note("Searched %s.", notation.Plural(report.Positions, "position"))
	return report, nil
}
