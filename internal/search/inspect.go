package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
)

// inspect returns the box to solve. It completes the request from what the directory and
// the store remember, and learns how much is done.
func (s *Setup) inspect(ctx context.Context) (*lattice.Box, error) {
	r := &s.Request
	own, stored, err := r.databases(ctx)
	if err != nil {
		return nil, err
	}
	s.found = cmp.Or(own, stored)
	moves := own != nil && r.Store != ""
	if s.found != nil {
		s.Identity = s.found.Identity()
		err = s.found.Damage() // a move mends the store from the directory
	}
	if err == nil && moves && stored != nil {
		err = s.Identity.RefuseAnother(r.Store, stored.Identity())
		s.Identity = s.Identity.With(stored.Identity())
	}
	if err != nil {
		return nil, err
	}
	r.Board = cmp.Or(r.Board, s.Identity.Board)
	if r.Board.IsNone() {
		return nil, failure.Input("%s %w: give a board, such as 8x10", cmp.Or(r.Store, r.Path), catalog.ErrNoDatabase)
	}
	box, err := r.BoxWithin(cmp.Or(s.Identity.Board, r.Board.Wide()))
	if err != nil || s.found == nil {
		return box, err
	}
	s.Done = s.found.Count(box.Ranks())
	if stored != nil {
		s.Done = max(s.Done, stored.Count(box.Ranks()))
	}
	s.Solved = s.Done == box.Ranks().Hi && !moves && !s.needsFinishing(box)
	return box, nil
}

// needsFinishing reports whether a search was killed after its last block.
func (s *Setup) needsFinishing(box *lattice.Box) bool {
	if s.found.Writing().State != catalog.NoWriter {
		return false
	}
	hasLeftovers := s.Request.Store != "" && catalog.HasLeftovers(s.Request.Path)
	return hasLeftovers || s.found.Unpublished() && box.Board == s.Identity.Board
}

// databases returns the directory's own and the store's. Either may be nil.
func (r *Request) databases(ctx context.Context) (own, stored *catalog.Catalog, err error) {
	if place.IsRemote(r.Path) {
		return nil, nil, failure.Input("a search needs a directory as its --db: give the bucket as --store")
	}
	remembered, points := catalog.StoreOf(ctx, r.Path)
	r.Store = cmp.Or(r.Store, remembered)
	if !points || r.Store == "" {
		own, err = inspectIfAny(ctx, r.Path, "")
	}
	if err == nil && r.Store != "" {
		err = r.checkStore()
	}
	if err == nil && r.Store != "" {
		stored, err = inspectIfAny(ctx, r.Path, r.Store)
	}
	return own, stored, err
}

func inspectIfAny(ctx context.Context, path, store string) (*catalog.Catalog, error) {
	found, err := catalog.Inspect(ctx, path, store)
	switch {
	case errors.Is(err, catalog.ErrNoDatabase):
		return nil, nil
	case errors.Is(err, catalog.ErrOtherFiles):
		return nil, fmt.Errorf("%w: name a new or empty place", err)
	}
	return found, err
}

func (r *Request) checkStore() error {
	store, err := place.Open(r.Store)
	if err != nil {
		return err
	}
	r.Store = store.String()
	db, err := filepath.Abs(r.Path)
	inside := func(path, parent string) bool {
		return strings.HasPrefix(path+string(filepath.Separator), parent+string(filepath.Separator))
	}
	switch {
	case r.NoCollect:
		return failure.Input("--no-collect does not go with a store, which already keeps the results off the coordinator's disk")
	case place.IsReadOnly(r.Store):
		return failure.Input("%s can only be read: a store is a directory or s3://bucket/prefix", r.Store)
	case inside(db, r.Store) || inside(r.Store, db):
		return failure.Input("--db and --store must be two directories, neither inside the other")
	}
	return err
}
