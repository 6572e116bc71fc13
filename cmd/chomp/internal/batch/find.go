package batch

import (
	"context"
	"slices"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/games/length"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// A finding is all that was asked about a position, or why there is no answer.
type finding struct {
	query.Result
	Length *int           `json:"length,omitempty"`
	Line   []lattice.Move `json:"line,omitempty"`
	wins   []length.Win   // with Length
}

func (f finding) jsonLine() []byte {
	if f.Length == nil {
		return jsonLine(f)
	}
	// Wins hides the Result's own moves.
	return jsonLine(struct {
		query.Result
		Wins   []length.Win   `json:"winning_moves"`
		Length int            `json:"length"`
		Line   []lattice.Move `json:"line,omitempty"`
	}{f.Result, f.wins, *f.Length, f.Line})
}

func (p *Printer) find(ctx context.Context, positions []lattice.Position) ([]finding, error) {
	findings := make([]finding, len(positions))
	if p.Database != nil {
		results, err := p.Database.Answer(ctx, positions)
		if err != nil {
			return nil, err
		}
		for i, result := range results {
			findings[i].Result = result
			if result.Err == nil && p.WholeGame && !p.Lengths {
				findings[i].Line, findings[i].Err = query.Line(ctx, p.Database, result.Answer)
			}
		}
	}
	if !p.Lengths {
		return findings, nil
	}
	return findings, p.addLengths(ctx, positions, findings)
}

// addLengths solves the positions that have no error yet, and holds the database's
// answers against its own.
func (p *Printer) addLengths(ctx context.Context, positions []lattice.Position, findings []finding) error {
	var wanted []lattice.Position
	var places []*finding
	for i, position := range positions {
		if findings[i].Err == nil {
			wanted, places = append(wanted, position), append(places, &findings[i])
		}
	}
	p.solving.Lock()
	defer p.solving.Unlock()
	games, err := length.Games(ctx, wanted, p.WholeGame, p.Memory)
	for i, game := range games {
		f := places[i]
		switch {
		case game.Err != nil:
			f.Err = game.Err
		case p.Database != nil && !slices.Equal(f.WinningMoves, game.WinningMoves()):
			f.Err = failure.Damaged("the stored winning moves of %s are not those found in memory", notation.Quote(notation.Format(wanted[i])))
		default:
			f.Position, f.Outcome, f.WinningMoves = wanted[i], query.N, game.WinningMoves()
			if len(game.Wins) == 0 {
				f.Outcome = query.P
			}
			f.Length, f.Line = &game.Plies, game.Line
			f.wins = game.Wins
		}
	}
	return err
}
