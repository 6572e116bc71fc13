package nearby

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/chomp-cluster/chomp/internal/compute"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/search"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// boxesInMemory lets a list that mixes thin and square positions solve each once.
const boxesInMemory = 8

// Anywhere answers each position from a nearby database that has it, or else from
// its own shape, or a small box around it, solved in memory.
type Anywhere struct {
	nearby []Neighbour
	using  func(Neighbour)

	mu     sync.Mutex
	opened map[string]query.Answerer
	memory []*query.Engine // the latest first
}

// NewAnywhere returns an Anywhere over the databases in a directory. It tells using
// of each when it first turns to it, and of those that cannot be opened at once.
func NewAnywhere(ctx context.Context, parent string, using func(Neighbour)) *Anywhere {
	a := &Anywhere{nearby: Find(ctx, parent), opened: map[string]query.Answerer{}, using: using}
	for _, near := range a.nearby {
		if near.Err != nil {
			using(near)
		}
	}
	return a
}

// Answer implements Answerer.
func (a *Anywhere) Answer(ctx context.Context, positions []lattice.Position) ([]query.Result, error) {
	results := make([]query.Result, len(positions))
	for i, p := range positions {
		answers, err := a.answer(ctx, p)
		if err != nil {
			return nil, err
		}
		results[i] = answers[0]
	}
	return results, nil
}

func (a *Anywhere) answer(ctx context.Context, p lattice.Position) (results []query.Result, err error) {
	need := lattice.BoardOf(p.Trimmed()).Wide()
	for _, near := range a.nearby {
		if near.Err != nil || !near.HoldsEitherWay(need) {
			continue
		}
		results, err = a.open(near).Answer(ctx, []lattice.Position{p})
		if err != nil || !errors.Is(results[0].Err, failure.ErrNotSolved) {
			return results, err
		}
	}
	memory, err := a.solveInMemory(ctx, need)
	switch {
	case err == nil:
		return memory.Answer(ctx, []lattice.Position{p})
	case !errors.Is(err, failure.ErrNotSolved):
		return nil, err
	case results == nil:
		return []query.Result{{Err: query.About(p, whyNotInMemory(need))}}, nil
	default:
		return results, nil // what a database said is the better reason
	}
}

func (a *Anywhere) open(near Neighbour) query.Answerer {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.opened[near.Path] == nil {
		a.opened[near.Path] = rpc.Follow(near.Path)
		a.using(near)
	}
	return a.opened[near.Path]
}

// solveInMemory grows the latest box if it can, and with room to spare, so that a
// long list of positions costs few searches.
func (a *Anywhere) solveInMemory(ctx context.Context, need lattice.Board) (solved *query.Engine, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if i := slices.IndexFunc(a.memory, func(e *query.Engine) bool { return e.Box().HoldsEitherWay(need) }); i >= 0 {
		return a.memory[i], nil
	}
	boards := []lattice.Board{need}
	if len(a.memory) > 0 && need.IsSolid() {
		both := a.memory[0].Box().Board
		for axis, side := range need.Sides {
			both.Sides[axis] = max(both.Sides[axis], side)
		}
		boards = []lattice.Board{{Sides: both.Sides}, need}
	} else if len(a.memory) > 0 {
		last := a.memory[0].Box().Board
		both := lattice.Board{Rows: max(last.Rows, need.Rows), Cols: max(last.Cols, need.Cols)}
		boards = []lattice.Board{{Rows: both.Rows, Cols: both.Cols + both.Cols/(2*max(both.Rows, 1))}, both, need}
	}
	for _, board := range boards {
		solved, err = inMemory(ctx, board)
		if err == nil {
			a.memory = slices.DeleteFunc(a.memory, func(e *query.Engine) bool { return board.Holds(e.Box().Board) })
			a.memory = slices.Insert(a.memory[:min(len(a.memory), boxesInMemory-1)], 0, solved)
			break
		}
	}
	return solved, err
}

// Close implements Answerer.
func (a *Anywhere) Close() error {
	var errs []error
	for _, db := range a.opened {
		errs = append(errs, db.Close())
	}
	return errors.Join(errs...)
}

// mostInMemory is the most positions that inMemory solves: about a second's work.
func mostInMemory(board lattice.Board) uint64 {
	if board.IsSolid() {
		return 500_000_000
	}
	return 1_000_000_000
}

// inMemory solves a small board, and saves nothing.
func inMemory(ctx context.Context, board lattice.Board) (*query.Engine, error) {
	box, err := lattice.NewBox(board.Wide())
	if err != nil || box.Positions() > mostInMemory(board) {
		return nil, failure.ErrNotSolved
	}
	list, err := compute.Box(ctx, box, box.Ranks().Hi)
	if err != nil {
		return nil, err
	}
	return query.InMemory(box, list), nil
}

// whyNotInMemory advises a search only if this machine would take it on.
func whyNotInMemory(board lattice.Board) error {
	choice, err := search.Request{Board: board, Path: search.DefaultPath(board)}.Choose(0)
	if err != nil {
		return failure.NotSolved("it needs a database that this machine cannot make: %v", err)
	}
	where := "under it"
	if board.IsSolid() {
		where = "in its box"
	}
	return failure.NotSolved("%s positions lie %s, and the limit without a database is %s: run chomp solve %s first",
		notation.Count(choice.Plan.Positions()), where, notation.Count(mostInMemory(board)), failure.ShellWord(board.String()))
}
