package main

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/cmd/chomp/internal/progress"
	"github.com/chomp-cluster/chomp/internal/check"
	"github.com/chomp-cluster/chomp/internal/cost"
)

func init() { verbs = append(verbs, newVerifyCommand) }

func newVerifyCommand() *cobra.Command {
	var (
		flags                 databaseFlags
		sample, seed, threads count
		options               check.VerifyOptions
	)
	cmd := &cobra.Command{
		Use:     "verify",
		GroupID: checkGroup,
		Short:   "Check a database's files, and its answers against the rules",
		Long: `Checks a database, changes nothing, lists every fault and prints the command
that mends them. It exits with 3 if there are any.

  always       every checksum, and the shards against the index.
               Misses answers that were wrong when they were saved.
  --sample N   N positions, P and N alike, against the rules and their transposes.
               Misses wrong answers outside the sample.
  --recompute  every position, by the sieve again, in other blocks.
               Misses a mistake that the sieve makes both times.
  --full       every position against the rules, by code that shares nothing with
               the sieve. Misses nothing, and says first how long it will take.

If --full or --recompute is interrupted or killed, the same command goes on.`,
		Example: `  chomp verify --db chomp-10x42
  chomp verify --db chomp-20x20 --sample 1000000
  chomp verify --db chomp-8x10 --full --recompute`,
		Args: onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error {
			path, err := flags.path(cmd)
			if err != nil {
				return err
			}
			options.Sample, options.Seed = sample.value, cmp.Or(seed.value, 1+rand.Uint64N(math.MaxUint32))
			options.Threads, options.Observer = int(threads.value), observer(cmd)
			if cache, err := os.UserCacheDir(); err == nil && options.Checkpoints == "" {
				options.Checkpoints = filepath.Join(cache, "chomp")
			}
			report, err := check.Verify(cmd.Context(), path, options)
			if err != nil {
				return err
			} else if wantsJSON(cmd) {
				return errors.Join(printJSON(cmd, report), report.Err())
			}
			return errors.Join(printText(cmd, report.String()), report.Err())
		},
	}
	registerDB(cmd, &flags.db, "a chomp-* directory here")
	sample.register(cmd, "sample", math.MaxInt64, "also check this many positions against the rules")
	seed.register(cmd, "seed", math.MaxInt64, "choose the same sample as an earlier run (default: a new one)")
	threads.register(cmd, "threads", cost.MaxThreads, "threads to check with (default: one a core)")
	cmd.Flags().BoolVar(&options.Full, "full", false, "also check every position against the rules")
	cmd.Flags().BoolVar(&options.Recompute, "recompute", false, "also solve again under another plan, and compare")
	cmd.Flags().StringVar(&options.Checkpoints, "checkpoints", "", "keep the progress of --full and --recompute in `DIR` (default: chomp in your cache directory)")
	_ = cmd.MarkFlagDirname("checkpoints") // the flag exists
	return cmd
}

// observer shows a check's progress on standard error.
func observer(cmd *cobra.Command) check.Observer {
	return check.Observer{
		Note: func(format string, args ...any) { notify(cmd, format, args...) },
		Meter: func(task string, total uint64) (func(uint64), func()) {
			return progress.Meter(cmd.ErrOrStderr(), task, total)
		},
	}
}
