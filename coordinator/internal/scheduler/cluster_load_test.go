package scheduler

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/chomp-cluster/chomp/internal/cost"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

// paceSpread is how far a block's time for a position may lie from the mean.
const paceSpread = 0.3

// A workload is a plan's blocks, in rank order, with what each costs and reads.
type workload struct {
	plan    *lattice.Plan
	starts  []uint64
	bytes   []uint64
	times   []time.Duration
	sources [][]int32

	totalBytes uint64
	totalTime  time.Duration
}

// newWorkload shares so many seconds of CPU out among a plan's blocks.
func newWorkload(plan *lattice.Plan, seconds float64) *workload {
	load, random := &workload{plan: plan}, rand.New(rand.NewPCG(7, 7))
	bytesPerRank := float64(cost.DataBytes(plan.Box, plan.Positions())) / float64(plan.Positions())
	pace := seconds * float64(time.Second) / float64(plan.Positions())
	// Blocks that follow each other begin with the same rows, and so with nearly
	// the same sources: the last block's are a good place to start looking.
	var hints []int
	var sources []int32
	for block := range plan.BlocksIn(plan.Ranks()) {
		sources = sources[:0]
		for n, source := range slices.Collect(plan.Sources(block)) {
			if n == len(hints) {
				hints = append(hints, 0)
			}
			if !load.holds(hints[n], source.Lo) {
				hints[n] = load.index(source.Lo)
			}
			for i := hints[n]; i < len(load.starts) && load.starts[i] < source.Hi; i++ {
				sources = append(sources, int32(i))
			}
		}
		sources = slices.Compact(sources)
		ranks := plan.BlockRanks(block)
		bytes := uint64(float64(ranks.Len()) * bytesPerRank)
		cost := time.Duration(float64(ranks.Len()) * pace * (1 + paceSpread*(2*random.Float64()-1)))
		load.starts, load.sources = append(load.starts, ranks.Lo), append(load.sources, slices.Clone(sources))
		load.bytes, load.times = append(load.bytes, bytes), append(load.times, cost)
		load.totalBytes, load.totalTime = load.totalBytes+bytes, load.totalTime+cost
	}
	return load
}

func (load *workload) holds(i int, rank uint64) bool {
	return i+1 < len(load.starts) && load.starts[i] <= rank && rank < load.starts[i+1]
}

// index returns the block that holds a rank.
func (load *workload) index(rank uint64) int {
	after, _ := slices.BinarySearch(load.starts, rank+1)
	return after - 1
}

// A cache is a simulated worker's disk. When it is full, it drops the sixteenth of
// its segments that it has not used for longest.
type cache struct {
	usedAt []uint32 // by segment; 0 for one that is not in it
	held   []int32
	clock  uint32
	room   int64
}

func (c *cache) has(i int32) bool { return c.usedAt[i] > 0 }

func (c *cache) use(i int32, bytes []uint64) {
	if !c.has(i) {
		c.held, c.room = append(c.held, i), c.room-int64(bytes[i])
	}
	c.clock++
	c.usedAt[i] = c.clock
	if c.room >= 0 {
		return
	}
	slices.SortFunc(c.held, func(a, b int32) int { return cmp.Compare(c.usedAt[b], c.usedAt[a]) })
	for keep := len(c.held) * 15 / 16; len(c.held) > keep || c.room < 0; c.held = c.held[:len(c.held)-1] {
		oldest := c.held[len(c.held)-1]
		c.usedAt[oldest], c.room = 0, c.room+int64(bytes[oldest])
	}
}
