package main

import (
	"cmp"
	"fmt"
	"math"
	"sync"

	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/cmd/chomp/internal/progress"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/text/listing"
)

func init() { verbs = append(verbs, newCountCommand) }

// The words of --by.
const (
	byWidth         = "width"
	byCells         = "cells"
	byMoves         = "moves"
	byCellsAndMoves = "cells,moves"
)

type countFlags struct {
	database   databaseFlags
	selection  selectionFlags
	by         choice
	format     listingFormat
	rows       count
	transposes bool
}

func newCountCommand() *cobra.Command {
	var f countFlags
	cmd := &cobra.Command{
		Use:     "count",
		GroupID: askGroup,
		Short:   "Count P-positions by width or cells, or all positions by their winning moves",
		Long: `Counts the P-positions within the first n columns, or with exactly n cells.
A box holds every position of n cells only up to some n, which is shown. A b-file
for the OEIS stops there.

--by moves counts all positions by their number of winning moves, and gives a
smallest example of each. --by cells,moves counts them for each number of cells.`,
		Example: `  chomp count --by width --box 3x42 --db chomp-10x42
  chomp count --by cells --transposes --format bfile --db chomp-10x20
  chomp count --by cells --rows 4 --format bfile --db chomp-4x500
  chomp count --by moves --match '?,?,3..8,...' --db chomp-8x10`,
		Args:    onlyFlags,
		PreRunE: f.format.resolve,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.database.register(cmd)
	f.selection.register(cmd)
	f.by.register(cmd, "by", "what to count by", byWidth, byCells, byMoves, byCellsAndMoves)
	f.format.register(cmd, listing.Table, listing.CSV, listing.JSONL, listing.BFile)
	f.rows.register(cmd, "rows", lattice.MaxSide, "keep to the positions of at most this many rows")
	cmd.Flags().BoolVar(&f.transposes, "transposes", false, "by cells or moves, also count the positions that fit only when turned")
	cmd.MarkFlagsMutuallyExclusive("transposes", "rows")
	cmd.MarkFlagsMutuallyExclusive("transposes", "match")
	return cmd
}

func (f *countFlags) run(cmd *cobra.Command) error {
	switch by := f.by.value; {
	case f.transposes && by == byWidth:
		return failure.Input("--transposes goes with --by cells or moves")
	case f.format.value == listing.BFile && (by == byMoves || by == byCellsAndMoves):
		return failure.Input("a b-file holds one sequence, so --by %s needs another --format, such as csv", by)
	}
	pattern, err := f.selection.pattern(cmd)
	if err == nil && f.rows.value > 0 {
		pattern, err = pattern.WithinRows(int(f.rows.value))
	}
	if err != nil {
		return err
	}
	f.database.need = f.selection.need(pattern)
	return f.database.use(cmd, func(db query.Database) error {
		selection, _, err := f.selection.within(cmd.Context(), db, pattern)
		if err != nil {
			return err
		}
		return f.print(counting{cmd: cmd, db: db, selection: selection, by: f.measure()})
	})
}

func (f *countFlags) measure() query.Measure {
	switch {
	case f.by.value == byWidth:
		return query.ByWidth
	case f.transposes:
		return query.ByCellsWithTransposes
	}
	return query.ByCells
}

func (f *countFlags) print(c counting) (err error) {
	out, format := c.cmd.OutOrStdout(), f.format.value
	switch f.by.value {
	case byWidth:
		return listing.CountsByWidth(out, format, c.pPositions)
	case byCells:
		err = listing.CountsByCells(out, format, c.cellCounts)
	case byMoves:
		err = listing.CountsByMoves(out, format, c.moveCounts)
	case byCellsAndMoves:
		err = listing.CountsByCellsAndMoves(out, format, c.by.CompleteTo(c.selection), c.moveCounts)
	}
	if err == nil {
		c.noteCompleteness()
	}
	return err
}

// A counting is one question to a database.
type counting struct {
	cmd       *cobra.Command
	db        query.Database
	selection query.Selection
	by        query.Measure
}

func (c counting) pPositions(visit func(query.Count) error) error {
	passed, stop := c.meter()
	defer stop()
	return c.db.Counts(c.cmd.Context(), c.selection, c.by, passed, func(count query.Count) error {
		stop()
		return visit(count)
	})
}

func (c counting) cellCounts(visit func(listing.CellCount) error) error {
	// It waits for the first term, so as not to hold up a refusal.
	census := sync.OnceValues(func() ([]uint64, error) { return query.Census(c.cmd.Context(), c.selection, c.by) })
	completeTo := c.by.CompleteTo(c.selection)
	return c.pPositions(func(count query.Count) error {
		positions, err := census()
		if err != nil {
			return err
		}
		if count.N >= len(positions) {
			return fmt.Errorf("the server counted positions of %d cells, which were not asked for", count.N)
		}
		return visit(listing.CellCount{Count: count, Positions: positions[count.N], Complete: count.N <= completeTo})
	})
}

func (c counting) moveCounts(visit func(query.MoveCount) error) error {
	passed, stop := c.meter()
	defer stop()
	return c.db.MoveCounts(c.cmd.Context(), c.selection, c.by, passed, func(count query.MoveCount) error {
		stop()
		return visit(count)
	})
}

// meter shows progress until stop is first called.
func (c counting) meter() (passed func(uint64), stop func()) {
	var positions uint64
	envelope, _ := c.selection.Envelope() // the database will say what is wrong with it
	if box, err := lattice.NewBox(envelope); err == nil {
		positions = box.Positions()
	}
	passed, stop = progress.Meter(c.cmd.ErrOrStderr(), "counting "+c.selection.Board.String(), positions)
	return passed, sync.OnceFunc(stop)
}

func (c counting) noteCompleteness() {
	pattern := c.selection.Pattern
	completeTo := c.by.CompleteTo(c.selection)
	if completeTo >= cmp.Or(pattern.Cells.Most, math.MaxInt-1) {
		return
	}
	counted := "position"
	if len(pattern.Rows) > 0 {
		counted = "match"
	}
	notify(c.cmd, "the counts take in every %s of n cells up to n = %d; past that, they depend on the box, %v",
		counted, completeTo, c.selection.Board)
	if more := query.ByCellsWithTransposes.CompleteTo(c.selection); len(pattern.Rows) == 0 && more > completeTo {
		notify(c.cmd, "with --transposes, they would be complete up to n = %d", more)
	}
}
