package query

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// requestsAtOnce is what a web server is asked for side by side.
const requestsAtOnce = 64

// askAhead makes so many look-ups side by side, if each may be a request. Their results
// stay in the cache, and their errors are met again.
func (e *Engine) askAhead(ctx context.Context, count int, lookUp func(cursor *segment.Cursor, i int) error) {
	if !e.distant {
		return
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for i := 0; i < count && ctx.Err() == nil; i++ {
		group.Go(func() error {
			cursor := e.cursor(ctx)
			defer e.cursors.Put(cursor)
			return lookUp(cursor, i)
		})
	}
	_ = group.Wait()
}

// askAheadFor asks for a position and all its children.
func (e *Engine) askAheadFor(ctx context.Context, p lattice.Position) {
	if !e.distant {
		return
	}
	placed, _, err := e.place(p)
	if err != nil {
		return
	}
	ranks := []uint64{e.box.Rank(placed)}
	for chain := range e.box.Chains(placed) {
		for height := range chain.Height {
			ranks = append(ranks, chain.RankAfter(height))
		}
	}
	e.askAhead(ctx, len(ranks), func(cursor *segment.Cursor, i int) error {
		_, err := cursor.IsP(ranks[i])
		return err
	})
}
