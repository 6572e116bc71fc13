package query

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chomp-cluster/chomp/internal/datadir"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

const defaultPrefix = "chomp-"

// DefaultPath returns the directory of a search that names none.
func DefaultPath(board lattice.Board) string { return defaultPrefix + board.Wide().String() }

// A Neighbour is a database that was found, not named.
type Neighbour struct {
	Path string
	lattice.Board
	Err error // why it could not be opened

	positions uint64
}

// Nearby returns the chomp-* databases in a directory, the largest first.
func Nearby(ctx context.Context, parent string) []Neighbour {
	files, _ := os.ReadDir(parent) // what cannot be listed has none
	var found []Neighbour
	for _, file := range files {
		near := Neighbour{Path: filepath.Join(parent, file.Name())}
		if !strings.HasPrefix(file.Name(), defaultPrefix) || datadir.Probe(near.Path) != nil {
			continue
		}
		var db Database
		if db, near.Err = Open(ctx, near.Path); near.Err == nil {
			status, err := db.Status(ctx)
			near.Board, near.positions, near.Err = status.Board, status.Positions, errors.Join(err, db.Close())
		}
		found = append(found, near)
	}
	slices.SortStableFunc(found, func(a, b Neighbour) int { return cmp.Compare(b.positions, a.positions) })
	return found
}

// An Answerer answers for positions. Every Database is one.
type Answerer interface {
	Answer(ctx context.Context, positions []lattice.Position) ([]Result, error)
	Close() error
}

// Anywhere answers each position from a nearby database that has it, or else from
// a small box solved in memory. It is not safe for concurrent use.
type Anywhere struct {
	nearby []Neighbour
	opened map[string]Database
	memory *Engine
	using  func(Neighbour)
}

// NewAnywhere returns an Anywhere over the databases in a directory. It tells using
// of each when it first turns to it, and of those that cannot be opened at once.
func NewAnywhere(ctx context.Context, parent string, using func(Neighbour)) *Anywhere {
	a := &Anywhere{nearby: Nearby(ctx, parent), opened: map[string]Database{}, using: using}
	for _, near := range a.nearby {
		if near.Err != nil {
			using(near)
		}
	}
	return a
}

// Answer implements Answerer.
func (a *Anywhere) Answer(ctx context.Context, positions []lattice.Position) ([]Result, error) {
	results := make([]Result, len(positions))
	for i, p := range positions {
		answers, err := a.answer(ctx, p)
		if err != nil {
			return nil, err
		}
		results[i] = answers[0]
	}
	return results, nil
}

func (a *Anywhere) answer(ctx context.Context, p lattice.Position) (results []Result, err error) {
	need := p.Bounds().Wide()
	for _, near := range a.nearby {
		if near.Err != nil || !near.Holds(need) {
			continue
		}
		if a.opened[near.Path] == nil {
			db, err := Open(ctx, near.Path)
			if err != nil {
				return nil, err
			}
			a.opened[near.Path] = db
			a.using(near)
		}
		if results, err = a.opened[near.Path].Answer(ctx, []lattice.Position{p}); err != nil || !errors.Is(results[0].Err, failure.ErrNotSolved) {
			return results, err
		}
	}
	switch err := a.solveInMemory(ctx, need); {
	case err == nil:
		return a.memory.Answer(ctx, []lattice.Position{p})
	case !errors.Is(err, failure.ErrNotSolved):
		return nil, err
	case results == nil:
		return []Result{{Err: about(p, err)}}, nil
	default:
		return results, nil // what a database said is the better reason
	}
}

// solveInMemory keeps what the last box held if it can, so that a long list of
// positions costs few searches.
func (a *Anywhere) solveInMemory(ctx context.Context, need lattice.Board) error {
	boards := []lattice.Board{need}
	if a.memory != nil {
		last := a.memory.box.Board
		if last.Holds(need) {
			return nil
		}
		boards = []lattice.Board{{Rows: max(last.Rows, need.Rows), Cols: max(last.Cols, need.Cols)}, need}
	}
	var err error
	for _, board := range boards {
		var solved *Engine
		if solved, err = InMemory(ctx, board); err == nil {
			a.memory = solved
			break
		}
	}
	return err
}

// Close implements Answerer.
func (a *Anywhere) Close() error {
	var errs []error
	for _, db := range a.opened {
		errs = append(errs, db.Close())
	}
	return errors.Join(errs...)
}
