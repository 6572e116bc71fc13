package lattice

import (
	"iter"
	"slices"
	"sort"
)

// A Plan cuts a box into blocks of at most BlockSize positions, and orders them
// in antichain layers. It lists no blocks: everything follows from one table.
//
// The lengths of each row are grouped into steps. Step 0 is the largest whole
// table that fits a block. Then come runs of slices that fit a block together.
// Past those, one slice is already too big, so each length is its own step and
// the row joins the head. A block is a choice of step for each row, and no move
// raises a step, so the sum of the steps orders the blocks.
//
// Unless the board HasRows, the blocks are simply a series: equal ranges, one to a layer.
//
// A Plan is immutable.
type Plan struct {
	*Box
	BlockSize uint64
	tops      [][]int // tops[row][step] is the greatest length in that step
	runLimit  []int   // a row longer than runLimit[row] is a head row
}

// NewPlan returns the plan of a box for a block size of at least 1.
func NewPlan(box *Box, blockSize uint64) *Plan {
	plan := &Plan{Box: box, BlockSize: blockSize, tops: make([][]int, 0, box.Rows), runLimit: make([]int, 0, box.Rows)}
	for k := box.Rows; k >= 1; k-- {
		limit := box.Limit(k)
		// furthest returns the last slice of a (k, _) table that ends within a
		// block of the start of the slice first.
		furthest := func(k, first int) int {
			start := box.Size(k, first-1)
			return first - 1 + sort.Search(limit+1-first, func(i int) bool { return box.Size(k, first+i)-start > blockSize })
		}
		var tops []int
		for first := 0; first <= limit; first = tops[len(tops)-1] + 1 {
			top := first
			if box.Size(k-1, first) < blockSize {
				top = furthest(k, first)
			}
			tops = append(tops, top)
		}
		plan.tops = append(plan.tops, tops)
		plan.runLimit = append(plan.runLimit, furthest(k-1, 0))
	}
	return plan
}

func (p *Plan) step(row, length int) int { return sort.SearchInts(p.tops[row], length) }

// blockOf returns the block that holds the position with these leading rows.
func (p *Plan) blockOf(rows Position) Block {
	row, longest := 0, p.Cols
	for row < len(rows) && rows[row] > p.runLimit[row] {
		row, longest = row+1, rows[row]
	}
	block, step := Block{Head: slices.Clone(rows[:row])}, 0
	if row < len(rows) {
		step = p.step(row, rows[row])
	}
	if step > 0 {
		block.First = p.tops[row][step-1] + 1
	}
	block.Last = min(p.tops[row][step], longest)
	return block
}

// BlockAt returns the block that holds a rank.
func (p *Plan) BlockAt(rank uint64) Block {
	if !p.HasRows() {
		lo := rank - rank%p.BlockSize
		return Block{Ranks: Range{lo, lo + min(p.BlockSize, p.Ranks().Hi-lo)}}
	}
	return p.blockOf(p.Unrank(rank))
}

// BlocksIn yields, in rank order, the blocks that overlap r.
func (p *Plan) BlocksIn(r Range) iter.Seq[Block] {
	return func(yield func(Block) bool) {
		blockAt := p.BlockAt
		if p.HasRows() {
			walker := p.Walker()
			blockAt = func(rank uint64) Block { return p.blockOf(walker.At(rank)) }
		}
		for rank := r.Lo; rank < min(r.Hi, p.Ranks().Hi); {
			block := blockAt(rank)
			if !yield(block) {
				return
			}
			rank = p.BlockRanks(block).Hi
		}
	}
}

// Layer returns the layer of a block, from 1. All its sources lie in lower layers.
func (p *Plan) Layer(block Block) int {
	if !p.HasRows() {
		return 1 + int(block.Ranks.Lo/p.BlockSize)
	}
	layer := 1 + p.step(len(block.Head), block.First)
	for row, length := range block.Head {
		layer += p.step(row, length)
	}
	return layer
}

// Layers returns the number of layers.
func (p *Plan) Layers() int { return p.Layer(p.BlockAt(p.Positions())) }

// Blocks returns the number of blocks.
func (p *Plan) Blocks() uint64 {
	if !p.HasRows() {
		return 1 + p.Positions()/p.BlockSize
	}
	// counts[c] is the number of blocks under a head whose last row has c cells.
	counts := []uint64{0}
	for row := p.Rows - 1; row >= 0; row-- {
		for len(counts) <= p.rows[row] {
			counts = append(counts, counts[len(counts)-1])
		}
		for c := range counts {
			if c <= p.runLimit[row] {
				counts[c] = uint64(p.step(row, c) + 1)
			} else {
				counts[c] += counts[c-1]
			}
		}
	}
	return counts[p.Cols]
}

// Prerequisites yields, for each block one step below block, the row that is lowered
// and one of its ranks. When they and all their own prerequisites are solved, so is
// every source of block. The higher the row, the more sources the two share.
func (p *Plan) Prerequisites(block Block) iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		if !p.HasRows() {
			if block.Ranks.Lo > 0 {
				yield(0, block.Ranks.Lo-1)
			}
			return
		}
		rows := block.corner()
		for row, length := range rows {
			step := p.step(row, length)
			if step == 0 {
				continue
			}
			rows[row] = p.tops[row][step-1]
			if (row+1 == len(rows) || rows[row] >= rows[row+1]) && !yield(row, p.Rank(rows)) {
				return
			}
			rows[row] = length
		}
	}
}

// Dependants yields the blocks one step above block.
func (p *Plan) Dependants(block Block) iter.Seq[Block] {
	return func(yield func(Block) bool) {
		if !p.HasRows() {
			if block.Ranks.Hi < p.Ranks().Hi {
				yield(p.BlockAt(block.Ranks.Hi))
			}
			return
		}
		rows, longest := block.corner(), p.Cols
		for row, length := range rows {
			rows[row] = p.tops[row][p.step(row, length)] + 1
			if rows[row] <= min(longest, p.rows[row]) && !yield(p.blockOf(rows)) {
				return
			}
			rows[row], longest = length, length
		}
	}
}
