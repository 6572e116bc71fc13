package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
)

// selectionFlags pick the positions that count and export take.
type selectionFlags struct {
	box          boxFlag
	match, cells string
}

func (f *selectionFlags) register(cmd *cobra.Command) {
	f.box.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.match, "match", "", "keep to a `PATTERN` of rows, such as '?,10,3..8,5'; end it with ,... to allow more rows")
	flags.StringVar(&f.cells, "cells", "", "keep to a number or a `RANGE` of cells, such as 40..50")
}

func (f *selectionFlags) pattern(cmd *cobra.Command) (pattern query.Pattern, err error) {
	if cmd.Flags().Changed("match") {
		pattern, err = query.ParsePattern(f.match)
		if err != nil {
			return pattern, fmt.Errorf("--match: %w", err)
		}
	}
	if cmd.Flags().Changed("cells") {
		pattern.Cells, err = query.ParseCells(f.cells)
		if err != nil {
			return pattern, fmt.Errorf("--cells: %w", err)
		}
	}
	return pattern, pattern.Check()
}

// need returns what a database that is not named should hold.
func (f *selectionFlags) need(pattern query.Pattern) lattice.Board {
	if len(pattern.Rows) == 0 {
		return f.box.board
	}
	return cmp.Or(f.box.board, pattern.LeastBoard())
}

// within returns the selection, and the database's own board.
func (f *selectionFlags) within(ctx context.Context, db query.Database, pattern query.Pattern) (query.Selection, lattice.Board, error) {
	board, whole, err := f.box.within(ctx, db)
	return query.Selection{Board: board, Pattern: pattern}, whole, err
}
