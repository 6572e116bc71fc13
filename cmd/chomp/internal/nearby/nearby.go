// Package nearby finds a database for a user who has named none.
package nearby

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/search"
)

// A Neighbour is a database that was found, not named.
type Neighbour struct {
	Path string
	lattice.Board
	query.Health
	Err error // why it could not be opened

	positions uint64
}

// Find returns the chomp-* databases in a directory, the largest first.
func Find(ctx context.Context, parent string) []Neighbour {
	files, _ := os.ReadDir(parent) // what cannot be listed has none
	var found []Neighbour
	for _, file := range files {
		near := Neighbour{Path: filepath.Join(parent, file.Name())}
		if !strings.HasPrefix(file.Name(), search.DefaultPrefix) || catalog.Probe(near.Path) != nil {
			continue
		}
		status, err := StatusOf(ctx, near.Path)
		near.Board, near.Health, near.positions, near.Err = status.Board, status.Health, status.Positions, err
		found = append(found, near)
	}
	slices.SortStableFunc(found, func(a, b Neighbour) int { return cmp.Compare(b.positions, a.positions) })
	return found
}

// StatusOf asks a database, or the search that is running in it.
func StatusOf(ctx context.Context, path string) (status query.Status, err error) {
	follower := rpc.Follow(path)
	err = follower.Lend(ctx, func(ctx context.Context, db query.Database) (err error) {
		status, err = db.Status(ctx)
		return err
	})
	return status, errors.Join(err, follower.Close())
}
