package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/text/listing"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// A listingFormat is --format, of which --json is one more spelling.
type listingFormat struct{ choice }

func (f *listingFormat) register(cmd *cobra.Command, formats ...string) {
	f.value, f.words = formats[0], formats
	cmd.Flags().Var(f, "format", "how to write the list")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func (f *listingFormat) Set(text string) error {
	if text == "json" {
		text = listing.JSONL
	}
	return f.choice.Set(text)
}

// resolve is a command's PreRunE.
func (f *listingFormat) resolve(cmd *cobra.Command, _ []string) error {
	if !wantsJSON(cmd) {
		return nil
	}
	if cmd.Flags().Changed("format") && f.value != listing.JSONL {
		return failure.Input("give --json or --format %s, not both", f.value)
	}
	f.value = listing.JSONL
	return nil
}

// A boxFlag is --box: a board inside the database.
type boxFlag struct{ board lattice.Board }

func (b *boxFlag) Type() string { return "BOARD" }

func (b *boxFlag) String() string {
	if b.board.IsNone() {
		return ""
	}
	return b.board.String()
}

func (b *boxFlag) Set(text string) (err error) {
	b.board, err = notation.ParseBoard(text)
	return err
}

func (b *boxFlag) register(cmd *cobra.Command) {
	cmd.Flags().Var(b, "box", "keep to the positions that fit this board (default: the whole database)")
}

// within returns the board that was asked for, and the database's own.
func (b *boxFlag) within(ctx context.Context, db query.Database) (board, whole lattice.Board, err error) {
	status, err := db.Status(ctx)
	if b.board.IsNone() {
		return status.Board, status.Board, err
	}
	return b.board, status.Board, err
}
