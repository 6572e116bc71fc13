package query

import (
	"context"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// Export implements Database.
func (e *Engine) Export(ctx context.Context, s Selection, visit func(lattice.Position) error) error {
	w, err := e.walk(s)
	if err != nil {
		return err
	} else if err := e.solvedTo(ctx, w.width()); err != nil {
		return err
	} else if s.isOverLowerRows() {
		return e.eachOverLowerRows(ctx, s, visit)
	}
	return e.newWalker(ctx, w).eachPosition(w.own.Ranks(), visit)
}
