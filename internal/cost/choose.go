package cost

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/chomp-cluster/chomp/internal/compute"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/sieve"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

const (
	smallestBlock = 1 << 20

	// A block is the unit of saving, so its size bounds what a crash loses: about
	// a second of one thread, and a sixteenth of a search that is not instant.
	largestSegmentBytes = 16 << 20
	fewestBlocks        = 16
	largestWaveBlock    = 1 << 30 // whose time does not fall with its P-positions

	// A long board's blocks are whole slices up to this size, since smaller ones would
	// each have to read all the slices before.
	largestSliceBytes = 384 << 20

	// A cluster's plan is made before its workers have said what memory they have, so its
	// slices and kernels keep to these.
	largestWorkerSliceBytes  = 128 << 20
	largestWorkerKernelBytes = 80 << 20

	// Past this, a larger block saves less on reads than its shadows cost in cache.
	largestKernelBytes = 320 << 20
	// But a coordinator keeps a record of each block, so larger ones are allowed
	// where there would be more than this.
	mostBlocks = 12_000_000

	// Layer by layer, a search reads little from disk while a third of its database is
	// cached. With less, bands of this many layers read the least.
	uncachedBand = 8

	// A cluster's plan is for one thread for each of these seconds of work, within
	// bounds. More threads than that would mostly wait: on the lattice, or, with
	// smaller blocks, on the links and the coordinator.
	clusterSecondsPerThread = 2
	fewestClusterThreads    = 2
	mostClusterThreads      = 512
)

// MaxThreads is the most threads that a process, or a plan, may be given.
const MaxThreads = 65536

// A Resources is what a search has to work with.
type Resources struct {
	// Threads that will compute. For a cluster, 0 suits the plan to the board.
	Threads int
	// Memory is the anonymous memory of the process.
	Memory uint64
	// PageCache is what the machine has for that and the database together, if known.
	PageCache uint64
	// BlockSize is the plan's; 0 chooses the quickest that fits.
	BlockSize uint64
	// Cluster says that the threads are in other processes.
	Cluster bool
}

// A Choice is a plan and what it is predicted to take.
type Choice struct {
	Plan *lattice.Plan
	Cost
	// Threads is fewer than requested where memory or work is short.
	Threads     int
	MemoryBytes uint64
	// Band is the scheduler's.
	Band int
}

// Choose returns the plan for a request. If none fits the memory, it returns the
// one that comes nearest, and an error with the figures.
func Choose(box *lattice.Box, request Resources) (Choice, error) {
	if request.Threads == 0 {
		seconds := Of(lattice.NewPlan(box, blockSizes(box, request.Cluster)[0])).Seconds
		request.Threads = int(min(max(seconds/clusterSecondsPerThread, fewestClusterThreads), mostClusterThreads))
	}
	sizes := []uint64{request.BlockSize}
	if request.BlockSize == 0 {
		sizes = blockSizes(box, request.Cluster)
	}

	var quickest, leanest Choice
	for _, size := range sizes {
		choice := fit(lattice.NewPlan(box, size), request)
		if quickest.Plan != nil && choice.Blocks > mostBlocks {
			break
		}
		if leanest.Plan == nil || choice.MemoryBytes < leanest.MemoryBytes {
			leanest = choice
		}
		isQuicker := quickest.Plan == nil || choice.WallSeconds(choice.Threads) < quickest.WallSeconds(quickest.Threads)
		if isQuicker && choice.MemoryBytes <= request.Memory {
			quickest = choice
		}
	}
	switch {
	case leanest.SegmentBytes > segment.MaxBytes/2:
		return leanest, failure.Input("a block of %s positions would take about %s, and the limit is %s: lower --block-size",
			notation.Count(leanest.Plan.BlockSize), humanize.IBytes(leanest.SegmentBytes), humanize.IBytes(segment.MaxBytes/2))
	case quickest.Plan == nil:
		return leanest, failure.Input("%v needs at least %s of memory (%s of up to %s positions), and has %s",
			box.Board, humanize.IBytes(leanest.MemoryBytes), notation.Plural(leanest.Blocks, "block"),
			notation.Count(leanest.Plan.BlockSize), humanize.IBytes(request.Memory))
	}
	return quickest, nil
}

// blockSizes returns the sizes that a default plan may have, largest first.
func blockSizes(box *lattice.Box, cluster bool) []uint64 {
	kernelBytes, sliceBytes := uint64(largestKernelBytes), uint64(largestSliceBytes)
	if cluster {
		kernelBytes, sliceBytes = largestWorkerKernelBytes, largestWorkerSliceBytes
	}
	most := min(largestSegmentBytes/bytesPerPosition(box), float64(box.Positions())/fewestBlocks)
	blocks := map[uint64]uint64{} // by size, since the plan of a tall board is slow to make
	hasTooManyBlocks := func(size uint64) bool {
		if blocks[size] == 0 {
			blocks[size] = lattice.NewPlan(box, size).Blocks()
		}
		return blocks[size] > mostBlocks
	}
	if !box.HasRows() {
		most = min(most, max(largestWaveBlock, float64(box.Positions())/mostBlocks))
	}
	sizes := []uint64{smallestBlock}
	for size := uint64(2 * smallestBlock); float64(size) <= most; size *= 2 {
		if sieve.Chained(box, size) || sieve.Memory(box, size) <= kernelBytes || hasTooManyBlocks(sizes[len(sizes)-1]) {
			sizes = append(sizes, size)
		}
	}
	slice := box.OfWidth(box.Width()).Len()
	if box.HasRows() && slice > sizes[len(sizes)-1] && sieve.Chained(box, slice) && DataBytes(box, slice) <= sliceBytes {
		sizes = append(sizes, slice)
	}
	slices.Reverse(sizes)
	return sizes
}

// fit gives a plan as many of the requested threads as the memory allows.
func fit(plan *lattice.Plan, request Resources) Choice {
	choice := Choice{Plan: plan, Cost: Of(plan), Threads: request.Threads}
	if request.Cluster {
		choice.lanes = min(choice.lanes, 1) // a chain runs on one worker, which may have no more
		choice.MemoryBytes = choice.CoordinatorMemory()
		return choice
	}
	widestLayer := choice.Blocks - uint64(plan.Layers()) + 1 // at most
	choice.Threads = int(min(uint64(choice.Threads), max(widestLayer, uint64(choice.lanes))))
	for choice.Threads > 1 && choice.SolveMemory(choice.Threads) > request.Memory {
		choice.Threads--
	}
	choice.MemoryBytes = choice.SolveMemory(choice.Threads)
	if request.PageCache > 0 && request.PageCache < choice.MemoryBytes+choice.DiskBytes/3 {
		choice.Band = uncachedBand
	}
	return choice
}

// Slowness times a small search, and returns how many seconds this machine takes
// for one of the reference machine's.
func Slowness(ctx context.Context) (float64, error) {
	box, err := lattice.NewBox(lattice.Board{Rows: 9, Cols: 22})
	if err != nil {
		return 0, err
	}
	best := math.Inf(1)
	for range 5 { // the first round also builds the leaf tables
		start := time.Now()
		if _, err := compute.Box(ctx, box, box.Ranks().Hi); err != nil {
			return 0, err
		}
		best = min(best, time.Since(start).Seconds())
	}
	return best / probeSeconds, nil
}
