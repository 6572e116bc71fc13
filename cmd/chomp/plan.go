package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/cmd/chomp/internal/nearby"
	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/cost"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/search"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

func init() { verbs = append(verbs, newPlanCommand) }

type planReport struct {
	lattice.Board
	Shape       lattice.Position `json:"shape,omitempty"` // also of a rectangle
	Positions   uint64           `json:"positions"`
	Done        uint64           `json:"positions_done,omitempty"`
	Blocks      uint64           `json:"blocks"`
	Layers      int              `json:"layers"`
	BlockSize   uint64           `json:"block_size"`
	Threads     int              `json:"threads"`
	DiskBytes   uint64           `json:"disk_bytes"`
	StoreBytes  uint64           `json:"store_bytes,omitempty"`
	MemoryBytes uint64           `json:"memory_bytes"`
	WorkerBytes uint64           `json:"worker_memory_bytes,omitempty"`
	CPUSeconds  float64          `json:"cpu_seconds"`
	Seconds     float64          `json:"seconds"`
	Fits        bool             `json:"fits"`
	*clusterReport
}

func newPlanCommand() *cobra.Command {
	var flags searchFlags
	var cluster clusterFlags
	cmd := &cobra.Command{
		Use:     "plan [BOARD]",
		GroupID: searchGroup,
		Short:   "Estimate the disk, memory and time of a search, and write nothing",
		Long: `Estimates what solving a board would take, with the same flags as solve; with --db,
only what that directory lacks. Times are scaled to this machine by a search of a few hundredths of a second.`,
		Example: `  chomp plan 20x20
  chomp plan 3000,3000,60,60
  chomp plan 22x22 --memory 4GiB --threads 16
  chomp plan 26x26 --cluster --threads 1024
  chomp plan 28x28 --cluster --workers 64 --link-speed 25Gbit --store s3://bucket/28x28`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := flags.request(cmd, args)
			if err != nil {
				return err
			}
			if err := cluster.apply(cmd, &request); err != nil {
				return err
			}
			done, err := solvedAlready(cmd, &request)
			if err != nil {
				return err
			}
			choice, tooLarge := request.Choose(done)
			if choice.Plan == nil {
				return tooLarge
			}
			slowness, err := cost.Slowness(cmd.Context())
			if err != nil {
				return err
			}
			report := planReport{
				Board: request.Board, Shape: request.Board.RowLengths(),
				Positions: choice.Plan.Positions(), Blocks: choice.Blocks, Layers: choice.Plan.Layers(),
				BlockSize: choice.Plan.BlockSize, Threads: choice.Threads, DiskBytes: choice.DiskBytes, MemoryBytes: choice.MemoryBytes,
				CPUSeconds: choice.Seconds * slowness, Seconds: choice.WallSeconds(choice.Threads) * slowness, Fits: tooLarge == nil,
			}
			if cluster.wanted {
				report.WorkerBytes = choice.WorkerMemory(1)
				report.clusterReport, report.Seconds = cluster.estimate(choice, request.Store != "", slowness)
			}
			if request.Store != "" {
				report.StoreBytes = choice.DiskBytes
			}
			report.leaveOut(done)
			if tooLarge != nil {
				defer notify(cmd, "too large for this machine: %v", tooLarge)
			}
			if wantsJSON(cmd) {
				return printJSON(cmd, report)
			}
			return printText(cmd, report.text())
		},
	}
	flags.register(cmd)
	flags.registerStore(cmd)
	cluster.register(cmd)
	return cmd
}

// solvedAlready returns the positions of a board that --db holds, and fits the request to it.
func solvedAlready(cmd *cobra.Command, request *search.Request) (uint64, error) {
	if !cmd.Flags().Changed("db") && !request.Board.IsNone() {
		return 0, nil
	}
	status, err := nearby.StatusOf(cmd.Context(), request.Path)
	if errors.Is(err, catalog.ErrNoDatabase) && !request.Board.IsNone() {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	warn(cmd, status.Health)
	request.Board = cmp.Or(request.Board, status.Board)
	box, err := request.BoxWithin(status.Board)
	if err != nil {
		return 0, err
	}
	request.Board = box.Board
	// Of a narrower board, only what the whole box does not lack is surely there.
	lacking := status.Positions - status.PositionsDone + status.Uncollected
	return min(status.Positions, box.Positions()) - min(lacking, box.Positions()), nil
}

func (r *planReport) leaveOut(done uint64) {
	left := 1 - float64(done)/float64(r.Positions)
	r.Done, r.DiskBytes, r.Seconds, r.CPUSeconds = done, uint64(float64(r.DiskBytes)*left), r.Seconds*left, r.CPUSeconds*left
}

func (r planReport) text() string {
	positions := notation.Count(r.Positions)
	if r.Done > 0 {
		positions += fmt.Sprintf(", of which %s are solved; disk and time are for the rest", notation.Count(r.Done))
	}
	memory := humanize.IBytes(r.MemoryBytes)
	if r.WorkerBytes > 0 {
		memory += fmt.Sprintf(" for the coordinator, and %s for a worker with one thread", humanize.IBytes(r.WorkerBytes))
	}
	disk := humanize.IBytes(r.DiskBytes)
	if r.StoreBytes > 0 {
		disk += " in the store"
	}
	text := fmt.Sprintf(`board      %v
positions  %s
blocks     %s, of up to %s positions
layers     %s
disk       about %s
memory     about %s
time       about %s on %s (%s of CPU)
`, r.Board, positions, notation.Count(r.Blocks), notation.Count(r.BlockSize), notation.Count(uint64(r.Layers)),
		disk, memory, notation.Duration(r.Seconds), notation.Plural(uint64(r.Threads), "thread"), notation.Duration(r.CPUSeconds))
	if r.clusterReport != nil {
		text += r.clusterReport.text()
	}
	return text
}
