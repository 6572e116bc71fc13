// Package cost predicts the time, memory and disk of a search, and chooses its plan.
package cost

import (
	"math"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/sieve"
)

// Seconds on one core of the reference machine, an AMD EPYC (Zen 3, AVX2). They are
// fitted to whole runs of boards from 3x40000 to 20x20, most at several block sizes.
const (
	secondsPerP        = 31.5e-9  // to find and encode one
	secondsPerPosition = 0.27e-12 // the dense passes, times the square of the rows past two
	secondsPerRead     = 0.82e-9  // to gather one stored P
	secondsPerSource   = 1e-6     // to find one source's segment
	secondsPerBlock    = 0.8e-3   // to lease and save one
	secondsToStart     = 20e-3    // the process, the directory and the leaf tables
	secondsPerLayer    = 1.5e-3   // waiting on the disk between a block and its dependants

	// Each doubling of a kernel past cachedKernelBytes adds this share to the dense passes on a
	// square. A long board's lower shadows are far smaller than its first, so it adds less there.
	uncachedShare     = 0.25
	cachedKernelBytes = 64 << 20

	// What a chain in tiles takes in place of the first two. Its shadows are in main memory.
	chainSecondsPerP        = 35e-9
	chainSecondsPerPosition = 57e-12

	// What strips take in their place.
	stripSecondsPerP        = 17e-9
	stripSecondsPerPosition = 3.5e-12 // on four or five rows; on three, the scan skips nearly all
	stripSecondsPerTable    = 80e-9   // of two rows

	// The share of a chain's work that its lanes cannot do side by side.
	chainSerialShare = 0.1

	probeSeconds = 0.0066 // the search that Slowness times
)

// Bytes.
const (
	processBytes      = 7 << 20 // the runtime, gRPC and the leaf tables
	catalogBytes      = 1400    // for each block, in a process that tracks them all and reads its index back
	diskBytesPerBlock = 2500    // half a page of padding, and its listings
	diskBytesPerStore = 96 << 10
)

// segmentCopies counts a segment while it is built, and on its way to disk.
const segmentCopies = 5

// samplesOf returns the number of blocks that a Cost is averaged over. Each takes time
// in proportion to the rows, so a very tall board gets fewer.
func samplesOf(plan *lattice.Plan) float64 {
	const fewest, most, mostRowsInAll = 4, 256, 1 << 20
	return float64(min(max(mostRowsInAll/plan.Rows, fewest), most))
}

// A Cost is what a plan is predicted to take.
type Cost struct {
	Blocks    uint64
	DiskBytes uint64
	// SegmentBytes is the size of a large block's segment.
	SegmentBytes uint64
	// Seconds is the CPU time on the reference machine.
	Seconds float64

	pathSeconds float64 // of the longest chain of blocks
	lanes       int     // the most threads that share a block of a sieve.Chained plan, or 0
	sharedBytes uint64  // of the kernel that those share
	threadBytes uint64
	sourceBytes uint64 // of the segments that one block reads side by side
}

// density predicts the share of positions that are P. It is a fit to the solved
// boxes: times the number of cells, the share runs from 1.4 on a square to 3.25
// on a thin board.
func density(box *lattice.Box) float64 {
	if !box.HasRows() {
		return waveDensity(box)
	}
	rows := float64(min(box.Rows, box.Cols))
	cols := float64(max(box.Rows, box.Cols))
	if rows == 1 {
		return 1 / cols
	}
	// Positions that differ only in the first row hold at most one P.
	most := float64(box.Size(box.Rows-1, box.Cols)) / float64(box.Positions())
	return min(most, (3.25-1.85*math.Pow(rows/cols, 1.1))/float64(box.Position().Cells()))
}

// bytesPerPosition follows the codec: whole low bytes, and a unary high part.
func bytesPerPosition(box *lattice.Box) float64 {
	const indexShare = 0.04
	share, best := density(box), math.Inf(1)
	for width := 1.0; width <= 7; width++ {
		best = min(best, width+(1+1/share/math.Pow(256, width))/8)
	}
	return share * (best + indexShare)
}

const fileSlack = 1.03

// DataBytes predicts the disk that some of a box's positions take, under any plan.
func DataBytes(box *lattice.Box, positions uint64) uint64 {
	return uint64(float64(positions) * bytesPerPosition(box) * fileSlack)
}

// Of predicts the cost of a plan.
func Of(plan *lattice.Plan) Cost {
	total := Cost{Blocks: plan.Blocks(), SegmentBytes: DataBytes(plan.Box, min(plan.BlockSize, plan.Positions()))}
	total.DiskBytes = DataBytes(plan.Box, plan.Positions()) + times(total.Blocks, diskBytesPerBlock) + diskBytesPerStore
	switch {
	case !plan.HasRows():
		total.addWave(plan.Box)
	case sieve.Chained(plan.Box, plan.BlockSize):
		total.addChain(plan.Box)
	default:
		total.addLayers(plan)
	}
	total.Seconds += secondsToStart + float64(total.Blocks)*secondsPerBlock
	return total
}

// tileSeconds returns the time for one position, apart from reads.
func tileSeconds(plan *lattice.Plan) float64 {
	dense := secondsPerPosition * math.Pow(float64(max(plan.Rows-2, 1)), 2)
	doublings := max(0, math.Log2(float64(sieve.Memory(plan.Box, plan.BlockSize))/cachedKernelBytes))
	squareness := min(1, float64(plan.Rows)/float64(plan.Cols))
	return density(plan.Box)*secondsPerP + dense*(1+uncachedShare*squareness*doublings)
}

// addChain costs blocks that read nothing, whatever their size.
func (c *Cost) addChain(box *lattice.Box) {
	positions, share := float64(box.Positions()), density(box)
	c.Seconds = positions * (share*chainSecondsPerP + chainSecondsPerPosition)
	if sieve.InStrips(box) {
		c.Seconds = positions*share*stripSecondsPerP + float64(box.Size(box.Rows-2, box.Cols))*stripSecondsPerTable
		if box.Rows > 3 {
			c.Seconds += positions * stripSecondsPerPosition
		}
	}
	c.pathSeconds = c.Seconds
	top, lane := sieve.ChainMemory(box)
	const bytesPerWaitingRank = 12 // with room to grow
	waiting := uint64(float64(box.Size(box.Rows-1, box.Cols)) * share * bytesPerWaitingRank * float64(sieve.SlicesPerTurn(box)))
	// Garbage gathers in proportion to the top shadow.
	c.lanes, c.sharedBytes, c.threadBytes = sieve.Lanes(box), top+top/10+segmentCopies*c.SegmentBytes, lane+waiting
	c.sourceBytes = 2 * c.SegmentBytes
}

// addLayers costs a sample of blocks, with what each reads.
func (c *Cost) addLayers(plan *lattice.Plan) {
	positions, share, perPosition := float64(plan.Positions()), density(plan.Box), tileSeconds(plan)
	c.threadBytes = sieve.Memory(plan.Box, plan.BlockSize) + segmentCopies*c.SegmentBytes
	positionBytes := bytesPerPosition(plan.Box) * fileSlack
	samples := samplesOf(plan)
	for i := 0.0; i < samples; i++ {
		block := plan.BlockAt(uint64(positions * (i + 0.5) / samples))
		length := float64(plan.BlockRanks(block).Len())
		sources, direct, read := blockReads(plan, block)
		seconds := length*perPosition + read*share*secondsPerRead + sources*secondsPerSource
		// A sampled rank falls in a block in proportion to its length.
		c.Seconds += seconds / length * positions / samples
		c.pathSeconds += (seconds + secondsPerLayer) / samples
		held := uint64(min(direct*length, positions)*positionBytes) + uint64(len(block.Head)+2)*c.SegmentBytes
		c.sourceBytes = max(c.sourceBytes, min(held, c.DiskBytes))
	}
	c.pathSeconds *= float64(plan.Layers())
}

// blockReads counts a block's sources, those of them that are read side by side,
// and the positions in all of them.
func blockReads(plan *lattice.Plan, block lattice.Block) (sources, direct, read float64) {
	if len(block.Head) == 0 {
		return 0, 0, 0 // these blocks form a chain, and each carries on from the last
	}
	k, length := plan.Rows-len(block.Head), float64(plan.BlockRanks(block).Len())
	seeded := float64(plan.Size(k, block.First-1))
	sources, read = float64(block.First), seeded
	for _, row := range block.Head {
		whole, partial := max(0, row-1-block.Last), min(row-1, block.Last)+1-block.First
		sources, direct = sources+float64(row), direct+float64(whole+partial)
		read += seeded + length*(float64(whole)+float64(partial)/3)
	}
	return sources, direct, read
}

// WallSeconds predicts the time on that many reference cores.
func (c Cost) WallSeconds(threads int) float64 {
	if c.lanes > 0 {
		return c.Seconds * (chainSerialShare + (1-chainSerialShare)/float64(min(threads, c.lanes)))
	}
	// Threads idle where the lattice is narrow, so the two bounds partly add up: as powers.
	const power = 5.0
	spread, path := c.Seconds/float64(threads), min(c.pathSeconds, c.Seconds)
	return min(c.Seconds, math.Pow(math.Pow(spread, power)+math.Pow(path, power), 1/power))
}

// CoordinatorMemory predicts the anonymous memory of a coordinator.
func (c Cost) CoordinatorMemory() uint64 { return processBytes + times(c.Blocks, catalogBytes) }

// SolveMemory predicts the anonymous memory of a coordinator and a worker that
// share a process and a directory.
func (c Cost) SolveMemory(threads int) uint64 {
	return c.CoordinatorMemory() + c.sharedBytes + uint64(threads)*c.threadBytes
}

// WorkerMemory predicts the anonymous memory of a worker that fetches its sources,
// apart from its cache.
func (c Cost) WorkerMemory(threads int) uint64 {
	const linkBytes = 16 << 20 // gRPC's windows and buffers
	return processBytes + linkBytes + c.sharedBytes + uint64(threads)*(c.threadBytes+c.sourceBytes)
}

// times multiplies, and stops at a quarter of the range so that sums stay true.
func times(a, b uint64) uint64 { return min(a, math.MaxUint64/4/b) * b }
