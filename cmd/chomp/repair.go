package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/internal/check"
	"github.com/chomp-cluster/chomp/internal/cost"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/search"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

func init() { verbs = append(verbs, newRepairCommand) }

func newRepairCommand() *cobra.Command {
	var (
		database databaseFlags
		flags    searchFlags
		ranks    []string
		options  check.RepairOptions
	)
	cmd := &cobra.Command{
		Use:     "repair",
		GroupID: checkGroup,
		Short:   "Compute again what is damaged or missing",
		Long: `Moves the sound results out of damaged shards, computes again what was lost, and
rebuilds a lost index or summary. If a range comes out different from its
record, all that depends on it is computed again too. It can be stopped at any
moment and run again.

Wrong answers under valid checksums need --ranks or --recompute: chomp verify
prints the command. Where two workers have disagreed, or may have, --recompute is implied.`,
		Example: `  chomp repair --db chomp-10x42
  chomp repair --db chomp-10x42 --ranks 7919251874
  chomp repair --db chomp-10x42 --recompute`,
		Args: onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error {
			began := time.Now()
			for _, word := range ranks {
				rank, err := strconv.ParseUint(word, 10, 64)
				if err != nil {
					return failure.Input("--ranks: %s is not a rank: give whole numbers, as chomp verify prints them", notation.Quote(word))
				}
				options.Ranks = append(options.Ranks, rank)
			}
			path, err := database.path(cmd)
			if err != nil {
				return err
			}
			machine.LimitHeap(flags.memory.orAvailable(), machine.SearchGarbage)
			options.Threads, options.Memory, options.Observer = int(flags.threads.value), uint64(flags.memory), observer(cmd)
			result, err := check.Repair(cmd.Context(), path, options)
			if errors.Is(err, context.Canceled) {
				return failure.Interrupted("interrupted, with progress saved; to resume, run the same chomp repair again")
			} else if err != nil {
				return err
			}
			return finishRepair(cmd, flags.requestFor(result.Board, path), result, began)
		},
	}
	registerDB(cmd, &database.db, "a chomp-* directory here")
	flags.threads.register(cmd, "threads", cost.MaxThreads, "threads to compute with (default: one a core)")
	cmd.Flags().Var(&flags.memory, "memory", "most anonymous memory to use, such as 2GiB (default: what is available)")
	cmd.Flags().StringSliceVar(&ranks, "ranks", nil, "also compute again the segments that hold these `RANKS`, and compare")
	registerTakeOver(cmd, &options.TakeOver)
	cmd.Flags().BoolVar(&options.Recompute, "recompute", false, "also compute every segment again, and compare")
	return cmd
}

// finishRepair shows the result. Without the old summary, lost ranges look the
// same as unsolved ones, so then it first solves whatever is missing.
func finishRepair(cmd *cobra.Command, request search.Request, result check.Repaired, began time.Time) error {
	board := failure.ShellWord(request.Board.String())
	resume := fmt.Sprintf("chomp solve %s --db %s", board, failure.ShellWord(request.Path))
	if place.IsRemote(request.Path) {
		// A search needs a directory too, and this one need not last.
		scratch, err := os.MkdirTemp("", "chomp-repair-")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(scratch) }()
		request.Store = request.Path
		request.Path = scratch
		resume = fmt.Sprintf("chomp solve %s --store %s", board, failure.ShellWord(request.Store))
	}
	if result.Skipped > 0 && !result.RecordsLost {
		notify(cmd, "%s could not be computed, for want of sources that are not here", notation.Plural(result.Skipped, "segment"))
	}
	if result.Changed > 0 {
		notify(cmd, "%s came out different; chomp verify --full can tell that the new answers are right", notation.Plural(result.Changed, "segment"))
	}
	if !result.Complete && !result.RecordsLost {
		if wantsJSON(cmd) {
			return printJSON(cmd, struct {
				lattice.Board
				Complete       bool    `json:"complete"`
				BlocksComputed uint64  `json:"blocks_computed"`
				Seconds        float64 `json:"seconds"`
			}{result.Board, false, result.Computed, time.Since(began).Seconds()})
		}
		return printText(cmd, fmt.Sprintf("%s computed. The files are sound, and hold part of %v.\nTo go on, start its coordinator again, or run: %s\n",
			notation.Plural(result.Computed, "block"), result.Board, failure.Printable(resume)))
	}

	setup, err := search.Prepare(cmd.Context(), request)
	if err != nil {
		return err
	}
	if !setup.Solved {
		notify(cmd, "the records are rebuilt; solving what the shards lack, with no record to compare it with (chomp verify --recompute can check it)")
	}
	options := localOptions(cmd)
	options.Finish = resultPrinter(cmd, setup, result.Computed, began)
	err = search.Run(cmd.Context(), setup, options)
	if exitCode(err) == exitInterrupted {
		return failure.Interrupted("interrupted, with the files mended and progress saved; to resume, run the same chomp repair again")
	}
	return err
}
