package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/notation"
	"github.com/chomp-cluster/chomp/internal/query"
)

func init() { verbs = append(verbs, newQueryCommand) }

func newQueryCommand() *cobra.Command {
	var flags databaseFlags
	var style choice
	cmd := &cobra.Command{
		Use:     "query POSITION...",
		GroupID: askGroup,
		Short:   "Say who wins a position, and with which bites",
		Long: `Says whether the player to move wins (N) or loses (P), and gives every winning
bite. A position is its row lengths, the poison's row first and the poison
included. With no database, a small position is solved in memory.`,
		Example: `  chomp query 5,5,3
  chomp query 8x10 "10^3,8^5" --db chomp-8x10
  chomp query --notation counts 2,0,3`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			style, err := notation.ParseStyle(style.value)
			if err != nil {
				return err
			}
			positions := make([]lattice.Position, len(args))
			for i, arg := range args {
				if positions[i], err = notation.ParsePosition(arg, style); err != nil {
					return err
				}
			}
			return flags.answer(cmd, func(db query.Answerer) error { return printAnswers(cmd, db, positions) })
		},
	}
	flags.register(cmd)
	style.register(cmd, "notation", "what the numbers mean: row lengths, or counts of columns of height 1, 2, ...", "rows", "counts")
	return cmd
}

// answer calls read with the database that was named, or else with whatever has
// each position.
func (f *databaseFlags) answer(cmd *cobra.Command, read func(query.Answerer) error) error {
	if f.named() {
		return f.use(cmd, func(db query.Database) error { return read(db) })
	}
	anywhere := query.NewAnywhere(cmd.Context(), ".", func(near query.Neighbour) {
		if near.Err != nil {
			notify(cmd, "warning: %v", near.Err)
		} else {
			notify(cmd, "using %s", failure.Printable(near.Path))
		}
	})
	return cmp.Or(read(anywhere), anywhere.Close())
}

func printAnswers(cmd *cobra.Command, db query.Answerer, positions []lattice.Position) error {
	results, err := db.Answer(cmd.Context(), positions)
	if err != nil {
		return err
	}
	var unanswered error
	for i, result := range results {
		switch {
		case result.Err != nil:
			if unanswered != nil {
				notify(cmd, "chomp: %v", unanswered)
			}
			unanswered = result.Err
		case wantsJSON(cmd):
			err = printJSON(cmd, result.Answer)
		default:
			err = printText(cmd, strings.Repeat("\n", min(i, 1))+answerText(result.Answer))
		}
		if err != nil {
			return err
		}
	}
	return unanswered
}

func answerText(answer query.Answer) string {
	var text strings.Builder
	if answer.Outcome == query.P {
		fmt.Fprintf(&text, "%s is P: the player to move loses.\n", notation.Format(answer.Position))
	} else {
		fmt.Fprintf(&text, "%s is N: the player to move wins, with %s:\n", notation.Format(answer.Position), notation.Plural(uint64(len(answer.WinningMoves)), "winning move"))
	}
	describeMoves(&text, answer.Position, answer.WinningMoves)
	return text.String()
}
