package query

import (
	"iter"
	"math"
	"slices"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

const (
	// mostListed bounds the ranks in all the lists of one thread.
	mostListed = 1 << 23
	// excluded stands in a list for the cells of a position that is not the walk's.
	excluded = math.MaxUint16
)

// A node is the positions that share their first chains. It has a table in the diagram of the
// box, and one with the same slices in that of the walk's own board.
type node struct {
	table, own    *lattice.Table
	rank, ownRank uint64 // of its first position
	chain         int    // the next
	cells         int    // in the chains before it
}

func (n *node) end() uint64 { return n.rank + n.table.Size }

func (w *walk) root() *node {
	own := w.own.Root()
	return &node{table: w.box.Root().UpTo(own.Last), own: own}
}

// slice sets into to the positions of a node whose next chain has this height.
func (w *walk) slice(into, n *node, height int) {
	table, own, chain := n.table.Slice(height), n.own.Slice(height), n.chain+1
	if own.IsEnding() {
		table = own
	} else {
		for ; w.box.Sides[1] > w.own.Sides[1] && chain%w.box.Sides[1] >= w.own.Sides[1]; chain++ {
			table = table.Slice(0) // a column of the base that the board lacks
		}
		table = table.UpTo(own.Last)
	}
	into.rank = n.rank + n.table.Start(height)
	into.ownRank = n.ownRank + n.own.Start(height)
	into.cells = n.cells + height
	into.table, into.own, into.chain = table, own, chain
}

// heights returns those that the interval allows a chain, beyond what its board does.
func (w *walk) heights(chain int) Span {
	allowed := Span{rowLength(w.least, chain), math.MaxInt}
	if w.board.Cells > 0 && w.most != nil {
		allowed.Most = rowLength(w.most, chain)
	}
	return allowed
}

// A lister goes through the small tables of a walk, on one thread, and has a list for each. To
// build every position instead would take longer than a new search.
type lister struct {
	*walk
	// left is the box's ranks that are still wanted. A caller may raise its Lo on the way.
	left   lattice.Range
	lists  map[listKey][]listing
	listed int
	// The next table is most often of the latest list.
	latestKey listKey
	latest    []listing
	path      []*node // room for those of each chain
}

// A listing is what one position of a table adds to its node's cells and own rank.
type listing struct{ cells, ownRank uint16 }

// A listKey names tables that differ only in their last slice, so that one list serves them all.
type listKey struct {
	table, own *lattice.Table
	chain      int
}

// tables yields, in order, the small tables that overlap some ranks of the box and may have a
// position of the walk. The caller must not keep them.
func (l *lister) tables(ranks lattice.Range) iter.Seq[*node] {
	l.left = ranks
	return func(yield func(*node) bool) { l.descend(l.root(), yield) }
}

func (l *lister) descend(n *node, yield func(*node) bool) bool {
	if n.table.Size <= l.largestList {
		return yield(n)
	}
	allowed := l.heights(n.chain)
	first, last := allowed.Least, min(allowed.Most, n.table.Last, l.cells.Most-n.cells)
	if rowsLeft := l.own.Rows - n.chain; rowsLeft > 0 {
		first = max(first, (l.cells.Least-n.cells)/rowsLeft)
	}
	for len(l.path) <= n.chain {
		l.path = append(l.path, new(node))
	}
	slice := l.path[n.chain]
	for height := first; height <= last && l.left.Lo < n.rank+n.table.UpTo(last).Size; height++ {
		if l.left.Lo >= n.rank+n.table.UpTo(height).Size {
			height = n.table.SliceAt(l.left.Lo - n.rank)
		}
		l.slice(slice, n, height)
		if slice.rank >= l.left.Hi || l.left.Lo < slice.end() && !l.descend(slice, yield) {
			return false
		}
	}
	return true
}

// list returns a listing for each rank of a node's table.
func (l *lister) list(n *node) []listing {
	if n.table.IsEnding() && n.chain < len(l.least) {
		return justExcluded
	} else if n.table.IsEnding() {
		return justEmpty
	}
	key := listKey{n.table.Longest(), n.own.Longest(), n.chain}
	if l.most == nil {
		key.chain = min(n.chain, len(l.least)) // by cells, a table recurs under many chains
	}
	if key != l.latestKey {
		l.latestKey, l.latest = key, l.lists[key]
	}
	list := l.latest
	if uint64(len(list)) >= n.table.Size {
		return list[:n.table.Size]
	}
	known := len(list)
	list = append(list, slices.Repeat(justExcluded, int(n.table.Size)-known)...)
	l.listed += len(list) - known
	for height := n.table.SliceAt(uint64(known)); height <= n.table.Last; height++ {
		if !l.heights(n.chain).Holds(height) {
			continue
		}
		var slice node
		l.slice(&slice, n, height)
		into := list[n.table.Start(height):]
		for i, below := range l.list(&slice) {
			if below.cells != excluded {
				into[i] = listing{below.cells + uint16(height), below.ownRank + uint16(n.own.Start(height))}
			}
		}
	}
	if l.lists == nil || l.listed > mostListed {
		l.lists, l.listed = map[listKey][]listing{}, 0
	}
	l.lists[key], l.latestKey, l.latest = list, key, list
	return list
}

var justEmpty, justExcluded = []listing{{}}, []listing{{cells: excluded}}
