package grundy

import (
	"cmp"
	"context"
	"slices"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// A Result is the value of a position, or why it is too large to have one.
type Result struct {
	Value int
	Err   error
}

// A question is a position, turned so that it is no taller than wide.
type question struct {
	position lattice.Position
	under    uint64 // the positions under it
	result   *Result
}

// A search is the questions that share one shape.
type search struct {
	box       *lattice.Box
	threads   int
	questions []question
}

// Values returns the Grundy value of each position. They share one search, unless the shape
// around them all would be more work than several.
func Values(ctx context.Context, positions []lattice.Position, options Options) ([]Result, error) {
	results := make([]Result, len(positions))
	var questions []question
	for i, p := range positions {
		if p.IsSolid() {
			results[i].Err = failure.Input("%s has three dimensions, and grundy takes two; chomp game box gives the value of a small box",
				notation.Quote(notation.Format(p)))
			continue
		} else if len(p) == 1 || p[1] == 1 {
			results[i].Value = (p[0] - 1) ^ (len(p) - 1) // the arms of an L are two Nim piles
			continue
		}
		board := lattice.BoardOf(p).Wide()
		box, _, err := fit(board, options)
		if results[i].Err = err; err == nil {
			questions = append(questions, question{board.Position(), box.Positions(), &results[i]})
		}
	}
	for _, s := range planSearches(questions, options) {
		if err := s.answer(ctx, options); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// planSearches puts each question, from the largest, in the first search that it is cheap to
// join. Each must fit the memory alone.
func planSearches(questions []question, options Options) (searches []*search) {
	slices.SortStableFunc(questions, func(a, b question) int { return cmp.Compare(b.under, a.under) })
	for _, q := range questions {
		if !slices.ContainsFunc(searches, func(s *search) bool { return s.admit(q, options) }) {
			box, threads, _ := fit(lattice.BoardOf(q.position), options)
			searches = append(searches, &search{box, threads, []question{q}})
		}
	}
	return searches
}

// admit takes on a question, if that saves work and fits the memory.
func (s *search) admit(q question, options Options) bool {
	if !s.box.Fits(q.position) {
		both, threads, err := fit(lattice.BoardOf(s.box.Position().Union(q.position)), options)
		if err != nil || both.Positions() > s.box.Positions()+q.under {
			return false
		}
		s.box, s.threads = both, threads
	}
	s.questions = append(s.questions, q)
	return true
}

func (s *search) answer(ctx context.Context, options Options) error {
	box, questions := s.box, s.questions
	ranks := make([]uint64, len(questions))
	for i, q := range questions {
		ranks[i] = box.Rank(q.position)
	}
	targets := slices.Compact(slices.Sorted(slices.Values(ranks)))
	values, err := byPasses(ctx, box, targets, s.threads, options.Progress)
	if err != nil {
		return err
	}
	for i, q := range questions {
		target, _ := slices.BinarySearch(targets, ranks[i])
		q.result.Value = values[target]
	}
	return nil
}
