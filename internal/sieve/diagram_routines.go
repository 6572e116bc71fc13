package sieve

import (
	"sync"
	"unsafe"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// routines makes and remembers the lifts, leaves and steps of a diagram, for all lanes.
type routines struct {
	pack     bool   // see appendShuffles
	flatBits uint64 // the largest lift that is a list of shuffles

	mu       sync.Mutex
	bytes    uint64
	lifts    map[[2]*lattice.Table]clampLift // by where to, and where from
	rows     map[*lattice.Table][]leafRow    // by the longest of a family
	steps    map[*lattice.Table][]step       // likewise, as far as they have been needed
	runs     []bitRun
	shuffles []shuffle

	rowRoom, shuffleRoom bitset
}

// carve cuts n clear items, which hold no pointers, from room. It renews room in huge pages:
// routines are read all over, and would otherwise miss the TLB each time.
func carve[Item any](room *bitset, n int) []Item {
	const roomWords = 1 << 19
	var item Item
	words := n * int(unsafe.Sizeof(item)) / 8
	if len(*room) < words {
		*room = newWords(max(words, roomWords))
	}
	items := unsafe.Slice((*Item)(unsafe.Pointer(&(*room)[0])), n)
	*room = (*room)[words:]
	return items
}

// prepare gives a tile's sources their lifts, and returns its steps unless it is stored.
func (r *routines) prepare(t *tile) []step {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lifts == nil || r.bytes > mostRoutineBytes {
		r.bytes = 0
		r.lifts = map[[2]*lattice.Table]clampLift{}
		r.rows = map[*lattice.Table][]leafRow{}
		r.steps = map[*lattice.Table][]step{}
	}
	for i := range t.sources {
		source := &t.sources[i]
		source.lift = r.lift(source.to, source.from)
	}
	switch {
	case t.stored:
		return nil
	case t.table.Size <= diagramLeafBits || isLastChain(t.table):
		return []step{r.stepOf(t.table)}
	}
	return r.stepsOf(t.table)
}

// isLastChain reports whether a table's positions differ in only its first chain.
func isLastChain(t *lattice.Table) bool { return t.Size == uint64(t.Last)+1 }

func (r *routines) stepOf(t *lattice.Table) step {
	if t.Size <= diagramLeafBits {
		return step{size: uint32(t.Size), rows: r.rowsOf(t)}
	} else if isLastChain(t) {
		return step{size: uint32(t.Size)}
	}
	return step{size: uint32(t.Size), inner: r.stepsOf(t)}
}

// stepsOf returns the steps of a table that is larger than a leaf.
func (r *routines) stepsOf(t *lattice.Table) []step {
	for t.Last == 0 {
		t = t.Slice(0)
	}
	leaf, merged := leafPrefix(t), 0 // the slices that the first step has beyond one
	if leaf != nil {
		merged = leaf.Last
	}
	steps := r.steps[t.Longest()]
	if wanted := t.Last + 1 - merged; wanted <= len(steps) {
		return steps[:wanted]
	}
	if steps == nil {
		steps = make([]step, 1, t.Longest().Last+1-merged)
		r.bytes += uint64(cap(steps))*uint64(unsafe.Sizeof(step{})) + entryBytes
		if leaf == nil {
			steps[0] = r.stepOf(t.Slice(0))
		} else {
			steps[0] = r.stepOf(leaf)
			steps[0].split = uint32(t.Start(merged))
		}
	}
	for v := merged + len(steps); v <= t.Last; v++ {
		next := r.stepOf(t.Slice(v))
		next.lift = r.lift(t.Slice(v), t.Slice(v-1))
		steps = append(steps, next)
	}
	r.steps[t.Longest()] = steps
	return steps
}

// entryBytes is about what a map and the allocator add to one routine.
const entryBytes = 128

// rowsOf returns the rows of a leaf, and of its longer relatives.
func (r *routines) rowsOf(t *lattice.Table) []leafRow {
	for t.Last == 0 && t.Longest() == t {
		t = t.Slice(0)
	}
	rows := r.rows[t.Longest()]
	if rows == nil {
		leaf := leafPrefix(t)
		rows = carve[leafRow](&r.rowRoom, int(leaf.Size))
		fillRows(rows, leaf, r.rowsOf)
		r.rows[t.Longest()] = rows
		r.bytes += uint64(len(rows))*diagramLeafBits/8 + entryBytes
	}
	return rows
}

// lift returns the lift into one table from another.
func (r *routines) lift(to, from *lattice.Table) clampLift {
	if to.Last < from.Last && !to.IsEnding() {
		from = from.UpTo(to.Last) // the rest is never read
	}
	key := [2]*lattice.Table{to, from}
	l, known := r.lifts[key]
	if known {
		return l
	}
	switch {
	case to == from:
		l = clampLift{parts: []liftPart{{size: uint32(to.Size)}}}
	case to.Size <= r.flatBits || from.IsEnding():
		r.runs = appendRuns(r.runs[:0], to, from, 0)
		r.shuffles = appendShuffles(r.shuffles[:0], r.runs, r.pack)
		l = clampLift{shuffles: carve[shuffle](&r.shuffleRoom, len(r.shuffles))}
		copy(l.shuffles, r.shuffles)
	default:
		l = clampLift{parts: r.parts(to, from)}
	}
	r.lifts[key] = l
	r.bytes += uint64(len(l.shuffles))*uint64(unsafe.Sizeof(shuffle{})) + entryBytes
	r.bytes += uint64(cap(l.parts)) * uint64(unsafe.Sizeof(liftPart{}))
	return l
}

// parts has one for each slice. The first serves all that are shared, or that are small together.
func (r *routines) parts(to, from *lattice.Table) (parts []liftPart) {
	first, small := sharedSlices(to, from), to.SliceAt(r.flatBits)
	if first > 0 && first+1 >= small {
		parts = append(parts, liftPart{size: uint32(to.UpTo(first - 1).Size)})
	} else if first = small; first > 0 {
		prefix := to.UpTo(first - 1)
		parts = append(parts, liftPart{size: uint32(prefix.Size), lift: r.lift(prefix, from)})
	}
	for v := first; v <= to.Last; v++ {
		clamped := min(v, from.Last)
		part := liftPart{from: uint32(from.Start(clamped)), size: uint32(to.Slice(v).Size)}
		if to.Slice(v) != from.Slice(clamped) {
			part.lift = r.lift(to.Slice(v), from.Slice(clamped))
		}
		parts = append(parts, part)
	}
	return parts
}
