package query

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/shard"
)

const (
	// mostListedCells keeps a list, which has at most a rectangle for each cell, to about 15 MB.
	mostListedCells = 1 << 18
	// positionsPerLookUp is what a search solves in a hundred times the time of a look-up.
	positionsPerLookUp = 1 << 15
)

// CanStoreOpenings reports whether a board's list is short enough to be read whole.
func CanStoreOpenings(box *lattice.Box) bool { return box.MostCells() <= mostListedCells }

// OpeningsAreCheap reports whether a board's list costs next to nothing beside its search.
// It takes at most a look-up for each cell of each rectangle.
func OpeningsAreCheap(box *lattice.Box) bool {
	cells := uint64(box.MostCells())
	return cells*cells <= box.Positions()/positionsPerLookUp
}

// StoreOpenings gives a database its list, for the next Publish. One that is unfinished,
// disputed or damaged gets none, so that its readers meet that for themselves.
func StoreOpenings(ctx context.Context, db *catalog.Writer) error {
	e, err := Over(db.Catalog)
	if err != nil || !CanStoreOpenings(e.box) || e.SolvedWidth() < e.box.Width() {
		return err
	}
	list, err := e.lookUpOpenings(ctx)
	if errors.Is(err, failure.ErrDamaged) {
		return nil
	} else if err != nil {
		return err
	}
	return db.WriteOpenings(list)
}

// lookUpOpenings lists those of a solved box from its P ranks.
func (e *Engine) lookUpOpenings(ctx context.Context) (list []Opening, err error) {
	err = e.OpeningsWithin(ctx, e.box.Board, 0, func(o Opening) error {
		list = append(list, o)
		return nil
	})
	return list, err
}

// storedOpenings returns nil unless a distant database has a list. One that is here
// answers as quickly from its P ranks.
func (e *Engine) storedOpenings(ctx context.Context) (list []Opening, err error) {
	if !e.distant || e.db.OpeningsFile() == "" {
		return nil, nil
	} else if err := e.source.refusal(ctx); err != nil {
		return nil, err
	}
	err = e.db.ReadOpenings(ctx, &list)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // a widening may have deleted it since the summary was read
	}
	return list, err
}

// visitStored is Openings over a stored list.
func visitStored(list []Opening, fewest int, visit func(Opening) error) error {
	for _, opening := range list {
		if len(opening.WinningMoves) < fewest {
			continue
		} else if err := visit(opening); err != nil {
			return err
		}
	}
	return nil
}

// CheckOpenings holds the stored list, if there is one, against the shards, which
// must be sound. It returns the list's fault, if it has one.
func CheckOpenings(ctx context.Context, db *catalog.Catalog) ([]shard.Fault, error) {
	name := db.OpeningsFile()
	if name == "" {
		return nil, nil
	}
	var stored []Opening
	err := db.ReadOpenings(ctx, &stored)
	if fault, isFault := errors.AsType[shard.Fault](err); isFault {
		return []shard.Fault{fault}, nil
	} else if err != nil {
		return nil, err
	}
	e, err := Over(db)
	if err != nil {
		return nil, err
	}
	list, err := e.lookUpOpenings(AllowDisputed(ctx))
	same := func(a, b Opening) bool { return a.Board == b.Board && slices.Equal(a.WinningMoves, b.WinningMoves) }
	if errors.Is(err, failure.ErrDamaged) || err == nil && !slices.EqualFunc(stored, list, same) {
		return []shard.Fault{{Place: db.Address(), File: name, Problem: "it does not agree with the shards"}}, nil
	}
	return nil, err
}
