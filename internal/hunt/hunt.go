// Package hunt finds the boards up to a size that have several winning openings, by a series of searches.
package hunt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/search"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// A Config describes a hunt.
type Config struct {
	Bounds
	// Search has the hunt's folder as its Path, and the resources for each box.
	Search search.Request
	// Keep leaves each box's database in the folder, as chomp-ROWSxCOLS.
	Keep bool
	// Database, if not nil, spares the hunt the boxes that it has solved.
	Database query.Database
	Local    search.Options
	// Notify, if not nil, is given lines of progress.
	Notify func(format string, args ...any)
}

type hunt struct {
	Config
	folder folder
	known  map[lattice.Board][]lattice.Move
}

// Run returns the openings of every board with rows <= columns within the bounds,
// by cells and then rows. After an interruption it goes on where it stopped.
func Run(ctx context.Context, config Config) (openings []query.Opening, err error) {
	h := &hunt{Config: config, folder: folder(config.Search.Path), known: map[lattice.Board][]lattice.Move{}}
	if h.Notify == nil {
		h.Notify = func(string, ...any) {}
	}
	if err := h.folder.check(); err != nil {
		return nil, err
	}
	if err := h.recall(ctx); err != nil {
		return nil, err
	}
	all := h.Boxes()
	if len(all) == 0 {
		return nil, failure.Input("no board with rows <= columns is within those bounds")
	}
	left := slices.DeleteFunc(slices.Clone(all), h.done)
	positions, err := h.checkRoom(ctx, left)
	if err != nil {
		return nil, err
	}
	unlock, err := h.folder.lock()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, unlock()) }()

	h.Notify("hunting in %s: %d of %d boxes to solve, with %s",
		failure.Printable(string(h.folder)), len(left), len(all), notation.Plural(positions, "position"))
	for _, box := range all {
		if i := slices.Index(left, box); i >= 0 {
			h.Notify("box %d of %d: %v", i+1, len(left), box)
			if err := h.solve(ctx, box); err != nil {
				return nil, err
			}
		}
		// Also for a box that is done, in case the last run ended just before this.
		if err := h.folder.putAway(box, h.Keep); err != nil {
			return nil, err
		}
	}
	return h.result(), nil
}

// recall learns what earlier hunts and the database have found.
func (h *hunt) recall(ctx context.Context) error {
	for _, path := range h.folder.records() {
		if r, err := readRecord(path); err != nil {
			h.Notify("warning: ignoring %s: %v", failure.Printable(path), err)
		} else if err := h.learn(path, r.Openings...); err != nil {
			return err
		}
	}
	if h.Database == nil {
		return nil
	}
	err := h.Database.Openings(ctx, 0, func(o query.Opening) error { return h.learn("the database", o) })
	if errors.Is(err, failure.ErrNotSolved) {
		return nil // the rest is solved here
	}
	return err
}

// learn adds openings. Boxes overlap, so each is a free check of those before.
func (h *hunt) learn(source string, openings ...query.Opening) error {
	for _, o := range openings {
		if before, seen := h.known[o.Board]; seen && !slices.Equal(before, o.WinningMoves) {
			return failure.Damaged("%s gives %v the openings %v, and an earlier box gave %v: check this machine, and hunt again in a new folder",
				source, o.Board, o.WinningMoves, before)
		}
		h.known[o.Board] = o.WinningMoves
	}
	return nil
}

func (h *hunt) done(box lattice.Board) bool {
	for cols := box.Rows; cols <= box.Cols; cols++ {
		if _, seen := h.known[lattice.Board{Rows: box.Rows, Cols: cols}]; !seen {
			return false
		}
	}
	return !h.Keep || h.folder.hasKept(box)
}

func (h *hunt) prepare(ctx context.Context, box lattice.Board) (*search.Setup, error) {
	request := h.Search
	request.Board, request.Path = box, h.folder.workPath(box)
	setup, err := search.Prepare(ctx, request)
	if errors.Is(err, failure.ErrDamaged) {
		return nil, fmt.Errorf("%w: delete %s, and the hunt will solve that box again", err, request.Path)
	} else if errors.Is(err, failure.ErrInput) {
		return nil, fmt.Errorf("the hunt needs the box %v: %w", box, err)
	}
	return setup, err
}

// checkRoom refuses, before any work, a hunt that would fail at a later box. It
// returns the positions in all the boxes.
func (h *hunt) checkRoom(ctx context.Context, boxes []lattice.Board) (positions uint64, err error) {
	var disk uint64
	for _, box := range slices.Backward(boxes) { // the squarest is the likeliest to fail
		setup, err := h.prepare(ctx, box)
		if err != nil {
			return 0, err
		}
		positions += setup.Plan.Positions()
		disk += uint64(float64(setup.DiskBytes) * (1 - float64(setup.Done)/float64(setup.Plan.Ranks().Hi)))
	}
	if free := machine.FreeDisk(string(h.folder)); h.Keep && disk > free {
		return 0, failure.Input("keeping every box needs about %s of disk, and %s is free for %s",
			humanize.IBytes(disk), humanize.IBytes(free), h.folder)
	}
	return positions, nil
}

func (h *hunt) solve(ctx context.Context, box lattice.Board) error {
	setup, err := h.prepare(ctx, box)
	if err != nil {
		return err
	}
	var r record
	options := h.Local
	options.Finish = func(db *query.Engine, _ uint64) (err error) {
		r, err = recordOf(ctx, db, box)
		return err
	}
	if err := search.Run(ctx, setup, options); err != nil {
		return err
	}
	if err := h.learn(setup.Request.Path, r.Openings...); err != nil {
		return err
	}
	h.Notify("  %s, %s, digest %s", notation.Plural(r.Positions, "position"), notation.Plural(r.PPositions, "P-position"), r.Digest)
	return h.folder.save(r)
}

func (h *hunt) result() []query.Opening {
	var openings []query.Opening
	for _, board := range slices.SortedFunc(maps.Keys(h.known), func(a, b lattice.Board) int {
		return cmp.Or(a.Rows*a.Cols-b.Rows*b.Cols, a.Rows-b.Rows)
	}) {
		if h.admits(board) {
			openings = append(openings, query.Opening{Board: board, WinningMoves: h.known[board]})
		}
	}
	return openings
}
