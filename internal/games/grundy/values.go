package grundy

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/games/engine"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

// A Result is the value of a position, or why it is too large to have one.
type Result struct {
	Value int
	Err   error
}

// A question is a position, turned so that it is no taller than wide.
type question struct {
	position lattice.Position
	result   *Result
}

// A search is the questions that share one box.
type search struct {
	board     lattice.Board
	questions []question
}

// Values returns the Grundy value of each position. They share one search, unless the box
// around them all would be more work than several.
func Values(ctx context.Context, positions []lattice.Position, options Options) ([]Result, error) {
	results := make([]Result, len(positions))
	byBounds := map[lattice.Board][]question{}
	for i, p := range positions {
		if len(p) == 1 || p[1] == 1 {
			results[i].Value = (p[0] - 1) ^ (len(p) - 1) // the arms of an L are two Nim piles
			continue
		}
		if len(p) > p[0] {
			p = p.Transpose()
		}
		byBounds[p.Bounds()] = append(byBounds[p.Bounds()], question{p, &results[i]})
	}
	for _, s := range planSearches(byBounds, options) {
		if err := s.answer(ctx, options); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// planSearches puts each box, from the largest, in the first search that it is cheap to join.
// A box that memory cannot hold stays alone, so that it costs no other its answer.
func planSearches(byBounds map[lattice.Board][]question, options Options) []*search {
	boards := slices.SortedFunc(maps.Keys(byBounds), func(a, b lattice.Board) int {
		return cmp.Or(cmp.Compare(positionsIn(b), positionsIn(a)), a.Rows-b.Rows)
	})
	var shared, alone []*search
	for _, board := range boards {
		own := &search{board, byBounds[board]}
		if slices.ContainsFunc(shared, func(s *search) bool { return s.admit(own, options) }) {
			continue
		}
		if _, _, err := fit(board, options); err != nil {
			alone = append(alone, own)
		} else {
			shared = append(shared, own)
		}
	}
	return append(alone, shared...)
}

// admit takes over another search, if that saves work and fits the memory.
func (s *search) admit(other *search, options Options) bool {
	both := lattice.Board{Rows: max(s.board.Rows, other.board.Rows), Cols: max(s.board.Cols, other.board.Cols)}
	if both != s.board {
		if positionsIn(both) > positionsIn(s.board)+positionsIn(other.board) {
			return false
		}
		if _, _, err := fit(both, options); err != nil {
			return false
		}
	}
	s.board = both
	s.questions = append(s.questions, other.questions...)
	return true
}

// positionsIn is roughly C(rows+cols, rows), however large that is.
func positionsIn(b lattice.Board) float64 {
	logFactorial := func(n int) float64 {
		log, _ := math.Lgamma(float64(n + 1))
		return log
	}
	return math.Exp(logFactorial(b.Rows+b.Cols) - logFactorial(b.Rows) - logFactorial(b.Cols))
}

// answer gives the engine the positions that are mostly arms. Far fewer positions lie inside
// one of those than in its box, and the engine visits only those, but tries every move of each.
func (s *search) answer(ctx context.Context, options Options) error {
	box, threads, refusal := fit(s.board, options)
	for i, q := range s.questions {
		p := q.position
		limit := min(maxSparsePositions, options.Memory/engine.BytesPerPosition)
		if refusal == nil {
			const engineStepsPerRank = 20 // what the sieve costs, roughly
			share := box.Rank(p) / uint64(len(s.questions))
			limit = min(limit, share/uint64(p.Cells()*len(p))*engineStepsPerRank)
		}
		value, err := byEngine(ctx, p, limit, options)
		switch {
		case err == nil:
			q.result.Value = value
		case !errors.Is(err, failure.ErrInput):
			return err
		case refusal != nil:
			q.result.Err = refusal
		default: // the box must be sieved after all, which answers the rest too
			return answerByPasses(ctx, box, s.questions[i:], threads, options)
		}
	}
	return nil
}

func answerByPasses(ctx context.Context, box *lattice.Box, questions []question, threads int, options Options) error {
	ranks := make([]uint64, len(questions))
	for i, q := range questions {
		ranks[i] = box.Rank(q.position)
	}
	targets := slices.Compact(slices.Sorted(slices.Values(ranks)))
	values, err := byPasses(ctx, box, targets, threads, options.Progress)
	if err != nil {
		return err
	}
	for i, q := range questions {
		target, _ := slices.BinarySearch(targets, ranks[i])
		q.result.Value = values[target]
	}
	return nil
}
