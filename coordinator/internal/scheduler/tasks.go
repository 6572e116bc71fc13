package scheduler

import (
	"github.com/tidwall/btree"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// A task is a block that is not covered, and whose sources are.
type task struct {
	lattice.Block
	ranks lattice.Range
	layer int
	near  *worker // has most of its sources; may be nil
}

// A taskQueue orders tasks by layer, then rank. The zero value is empty.
type taskQueue struct{ tree *btree.BTreeG[*task] }

func (q *taskQueue) tasks() *btree.BTreeG[*task] {
	if q.tree == nil {
		q.tree = btree.NewBTreeGOptions(func(a, b *task) bool {
			return a.layer < b.layer || a.layer == b.layer && a.ranks.Lo < b.ranks.Lo
		}, btree.Options{NoLocks: true})
	}
	return q.tree
}

func (q *taskQueue) first() *task {
	t, _ := q.tasks().Min()
	return t
}

func (s *Scheduler) enqueue(t *task) {
	s.queue.tasks().Set(t)
	if t.near != nil {
		t.near.near.tasks().Set(t)
	}
}

func (s *Scheduler) dequeue(t *task) {
	s.queue.tasks().Delete(t)
	if t.near != nil {
		t.near.near.tasks().Delete(t)
	}
}

func (s *Scheduler) addTasks(ready []lattice.Ready) {
	for _, block := range ready {
		t := &task{Block: block.Block, ranks: s.Plan.BlockRanks(block.Block), layer: s.Plan.Layer(block.Block), near: s.workers[block.Near]}
		s.tasks[t.ranks.Lo] = t
		if s.leased[t.ranks.Lo] == nil {
			s.enqueue(t)
		}
	}
}

// cover adds a record that nobody held, and moves the frontier on. by may be nil.
func (s *Scheduler) cover(r *record, by *worker) {
	if s.lossSeen {
		return // the rebuild will count it
	}
	s.covered.Add(r.Range)
	s.produced[r.Producer]++
	var finished []*task
	for block := range s.Plan.BlocksIn(r.Range) {
		if whole := s.Plan.BlockRanks(block); s.covered.Covers(whole) {
			s.blocksDone++
			if t := s.tasks[whole.Lo]; t != nil {
				finished = append(finished, t)
			}
		}
	}
	store := ""
	if by != nil {
		store = by.Store
	}
	for _, t := range finished {
		s.dequeue(t)
		delete(s.tasks, t.ranks.Lo)
		s.addTasks(s.frontier.Finish(t.Block, store))
	}
}

// followLosses starts the frontier afresh if segments have been lost. That takes
// time in proportion to the records, so one rebuild serves a run of losses.
func (s *Scheduler) followLosses() {
	if s.lossSeen {
		s.rebuild()
	}
}

func (s *Scheduler) rebuild() {
	s.covered, s.collected, s.produced, s.lossSeen = lattice.RangeSet{}, lattice.RangeSet{}, map[string]uint64{}, false
	for r := range s.records.Overlapping(lattice.AllRanks) {
		if r.available() {
			s.covered.Add(r.Range)
			s.produced[r.Producer]++
		}
		if r.collected {
			s.collected.Add(r.Range)
		}
	}
	s.tasks, s.queue, s.blocksDone = map[uint64]*task{}, taskQueue{}, s.Plan.BlocksCovered(&s.covered)
	for _, w := range s.roster {
		w.near = taskQueue{}
	}
	var ready []lattice.Ready
	s.frontier, ready = lattice.NewFrontier(s.Plan, &s.covered)
	s.addTasks(ready)
}
