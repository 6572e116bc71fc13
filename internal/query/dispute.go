package query

import (
	"context"
	"fmt"
	"iter"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// ErrDisputed marks the refusal of a database in which any answer may be wrong.
var ErrDisputed = failure.Damaged("the database has a dispute, so any answer may be wrong")

type allowDisputedKey struct{}

// AllowDisputed marks the questions of someone who wants answers despite a dispute.
func AllowDisputed(ctx context.Context) context.Context {
	return context.WithValue(ctx, allowDisputedKey{}, true)
}

// AllowsDisputed reports whether AllowDisputed has marked a question.
func AllowsDisputed(ctx context.Context) bool { return ctx.Value(allowDisputedKey{}) != nil }

// Refusal returns an error if there is a dispute, unless that is allowed.
func (h Health) Refusal(ctx context.Context) error {
	if h.Disputed == "" || AllowsDisputed(ctx) {
		return nil
	}
	return fmt.Errorf("%w until chomp repair has settled it: %s", ErrDisputed, failure.Printable(h.Disputed))
}

// undisputed stands between an Engine and its Source, so that no route to the stored
// ranks can miss a dispute.
type undisputed struct{ Source }

func (s undisputed) refusal(ctx context.Context) error {
	return Health{Disputed: s.Dispute()}.Refusal(ctx)
}

func (s undisputed) Find(ctx context.Context, rank uint64) (*segment.Segment, error) {
	if err := s.refusal(ctx); err != nil {
		return nil, err
	}
	return s.Source.Find(ctx, rank)
}

func (s undisputed) Segments(ctx context.Context, r lattice.Range) iter.Seq2[segment.Info, error] {
	if err := s.refusal(ctx); err != nil {
		return func(yield func(segment.Info, error) bool) { yield(segment.Info{}, err) }
	}
	return s.Source.Segments(ctx, r)
}
