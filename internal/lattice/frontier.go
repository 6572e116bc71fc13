package lattice

// A Frontier follows a search through a plan, and finds the blocks that are not
// yet covered while everything below them is. It holds only the blocks along
// that edge. It never goes back: ranks lost behind it are for the caller to redo.
type Frontier struct {
	plan    *Plan
	covered *RangeSet
	waiting map[uint64]waiting // by the block's first rank
}

type waiting struct {
	missing int // prerequisites
	shared  int // the most sources in common with a finished prerequisite
	near    string
}

// Ready is a block that can be computed.
type Ready struct {
	Block
	// Near is who finished the prerequisite that has most sources in common
	// with the block, if anyone is known.
	Near string
}

// NewFrontier returns the frontier of the covered ranks, and its ready blocks.
// The caller goes on adding to covered.
func NewFrontier(plan *Plan, covered *RangeSet) (*Frontier, []Ready) {
	f := &Frontier{plan: plan, covered: covered, waiting: map[uint64]waiting{}}
	first := plan.BlockAt(0)
	if !covered.Covers(plan.BlockRanks(first)) {
		return f, []Ready{{Block: first}}
	}
	return f, f.Finish(first, "")
}

// Finish records, once, that a ready block is now covered, and returns the blocks
// that this makes ready.
func (f *Frontier) Finish(block Block, by string) []Ready {
	var ready []Ready
	for finished := []Block{block}; len(finished) > 0; by = "" {
		block, finished = finished[0], finished[1:]
		for next, shared := range f.plan.Dependants(block) {
			ranks := f.plan.BlockRanks(next)
			w, seen := f.waiting[ranks.Lo]
			if !seen {
				w.missing = f.plan.Prerequisites(next)
			}
			if by != "" && shared > w.shared {
				w.shared, w.near = shared, by
			}
			if w.missing--; w.missing > 0 {
				f.waiting[ranks.Lo] = w
				continue
			}
			delete(f.waiting, ranks.Lo)
			if f.covered.Covers(ranks) {
				finished = append(finished, next)
			} else {
				ready = append(ready, Ready{next, w.near})
			}
		}
	}
	return ready
}

// BlocksCovered counts the blocks that lie wholly in covered.
func (p *Plan) BlocksCovered(covered *RangeSet) uint64 {
	var count uint64
	for part := range covered.Within(p.Ranks()) {
		for block := range p.BlocksIn(part) {
			if r := p.BlockRanks(block); part.Lo <= r.Lo && r.Hi <= part.Hi {
				count++
			}
		}
	}
	return count
}
