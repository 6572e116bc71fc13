package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/cmd/chomp/internal/progress"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

func init() { verbs = append(verbs, newStatusCommand) }

// runsShown are the latest. --json has them all.
const runsShown = 10

func newStatusCommand() *cobra.Command {
	var flags databaseFlags
	var watch bool
	cmd := &cobra.Command{
		Use:     "status",
		GroupID: searchGroup,
		Short:   "Show how far a search has come, running or not",
		Example: `  chomp status --db chomp-20x20
  chomp status --server head:7420 --token-file token --watch`,
		Args: onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if !flags.named() {
				flags.db, err = flags.path(cmd)
				if err != nil {
					return err
				}
			}
			for {
				status, err := readStatus(cmd, &flags, watch)
				if err != nil {
					return err
				} else if err := printStatus(cmd, status, watch); err != nil {
					return err
				} else if len(status.Damaged) > 0 {
					return failure.Damaged("%s", failure.Printable(strings.Join(status.Damaged, "; ")))
				} else if !watch || status.State != query.Running {
					warn(cmd, status.Health)
					return nil
				}
				select {
				case <-time.After(time.Second):
				case <-cmd.Context().Done():
					return nil
				}
			}
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&watch, "watch", false, "show it every second, for as long as the search runs")
	return cmd
}

func readStatus(cmd *cobra.Command, flags *databaseFlags, watch bool) (status query.Status, err error) {
	from, err := flags.open(cmd)
	if err != nil {
		return status, err
	}
	ctx := cmd.Context()
	if watch && flags.server != "" { // a directory can still be asked once its search has gone
		ctx = rpc.Watching(ctx)
	}
	err = from.Lend(ctx, func(ctx context.Context, db query.Database) (err error) {
		status, err = db.Status(ctx)
		return err
	})
	return status, errors.Join(err, from.Close())
}

func printStatus(cmd *cobra.Command, s query.Status, watching bool) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, s)
	}
	var text strings.Builder
	if watching && progress.Width(cmd.OutOrStdout()) > 0 {
		text.WriteString("\x1b[H\x1b[2J") // clear the screen
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "board\t%v\nstate\t%s\n", s.Board, s.State)
	fmt.Fprintf(table, "positions\t%s of %s (%s)\n", notation.Count(s.PositionsDone), notation.Count(s.Positions), progress.Percent(s))
	fmt.Fprintf(table, "blocks\t%s of %s\nlayers\t%d of %d\n", notation.Count(s.BlocksDone), notation.Count(s.Blocks), s.LayersDone, s.Layers)
	if !s.CutFrom.IsNone() {
		fmt.Fprintf(table, "cut from\t%v\n", s.CutFrom)
	}
	if s.Uncollected > 0 {
		fmt.Fprintf(table, "on workers\t%s, not collected\n", notation.Plural(s.Uncollected, "position"))
	}
	if s.Digest != "" {
		fmt.Fprintf(table, "P-positions\t%s\ndigest\t%s\ndisk\t%s\n", notation.Count(s.PPositions), s.Digest, humanize.IBytes(s.DiskBytes))
	}
	for _, row := range [][2]string{{"held up", s.Waiting}, {"disputed", s.Disputed}} {
		if row[1] != "" {
			fmt.Fprintf(table, "%s\t%s\n", row[0], failure.Printable(row[1]))
		}
	}
	if s.Rate > 0 {
		fmt.Fprintf(table, "rate\t%s positions/s\ntime left\t%s\n", notation.Roughly(s.Rate), notation.Duration(s.SecondsLeft))
	}
	if len(s.OpenLayers) > 0 {
		fmt.Fprint(table, "\nlayer\tleased\tready\n")
	}
	for _, layer := range s.OpenLayers[:min(len(s.OpenLayers), 5)] {
		fmt.Fprintf(table, "%d\t%d\t%d\n", layer.Layer, layer.Leased, layer.Ready)
	}
	writeWorkers(table, s.Workers)
	if len(s.Runs) > 0 {
		fmt.Fprint(table, "\nrun\tCPU time\tversion\n")
	}
	for _, run := range s.Runs[max(0, len(s.Runs)-runsShown):] {
		fmt.Fprintf(table, "%s\t%s\t%s\n", run.Started.Format(time.RFC3339), notation.Duration(run.CPUSeconds), failure.Printable(run.Version))
	}
	_ = table.Flush() // into memory
	if watching {
		text.WriteString("\n")
	}
	return printText(cmd, text.String())
}

func writeWorkers(table *tabwriter.Writer, workers []query.WorkerStatus) {
	live := slices.ContainsFunc(workers, func(w query.WorkerStatus) bool { return w.State != "" })
	if live {
		fmt.Fprint(table, "\nworker\tblocks\tstate\tthreads\tleases\tfetched\taddress\n")
	} else if len(workers) > 0 {
		fmt.Fprint(table, "\nworker\tblocks\n")
	}
	for _, w := range workers {
		fmt.Fprintf(table, "%s\t%s", failure.Printable(w.Name), notation.Count(w.BlocksComputed))
		if live {
			fmt.Fprintf(table, "\t%s\t%d\t%d\t%s\t%s", cmp.Or(w.State, "away"), w.Threads, w.Leases, humanize.IBytes(w.FetchedBytes), failure.Printable(w.Address))
		}
		fmt.Fprintln(table)
	}
}
