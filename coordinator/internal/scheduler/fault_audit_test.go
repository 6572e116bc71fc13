package scheduler

import (
	"maps"
	"slices"
	"time"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// An audit checks the scheduler from outside, rank by rank, against what it has
// been told. It believes a holder only as far as it has heard it itself.
type audit struct {
	*world
	// By store, for this run of the coordinator.
	heardAt     map[string]time.Duration
	ready       map[string]bool
	listed      map[string]map[lattice.Range]bool // in its current session
	firstJoinAt time.Duration
	granted     map[uint64]grant // the leases that have not ended

	// In ranks: the work done, and how much of it the faults may make anyone repeat.
	computed, excused uint64
	writtenOff        map[*machine]bool
}

type grant struct {
	store string
	ranks lattice.Range
	at    time.Duration
}

func (a *audit) restarted() {
	a.heardAt, a.ready, a.listed = map[string]time.Duration{}, map[string]bool{}, map[string]map[lattice.Range]bool{}
	a.firstJoinAt, a.granted, a.writtenOff = never, map[uint64]grant{}, map[*machine]bool{}
}

func (a *audit) joined(store string) {
	a.heardAt[store], a.listed[store], a.firstJoinAt = a.now, map[lattice.Range]bool{}, min(a.firstJoinAt, a.now)
}

func (a *audit) left(store string) {
	delete(a.ready, store)
	maps.DeleteFunc(a.granted, func(_ uint64, g grant) bool { return g.store == store })
}

func (a *audit) reported(report Report) {
	if report.Stage >= Finished {
		delete(a.granted, report.ID)
	}
}

// vouches reports whether a store's word, given in this session, covers a segment.
func (a *audit) vouches(store string, ranks lattice.Range) bool {
	return a.ready[store] && a.listed[store][ranks]
}

// inGrace reports whether a store still has time to say what it holds.
func (a *audit) inGrace(store string) bool {
	heardAt, seen := a.heardAt[store]
	return !a.ready[store] && (seen && a.now-heardAt <= a.config.WorkerTimeout || a.now-a.firstJoinAt <= a.config.RejoinWait)
}

// held marks the ranks that are collected, or with a holder that counts.
func (a *audit) held(counts func(store string, ranks lattice.Range) bool) []bool {
	held := make([]bool, a.config.Plan.Ranks().Hi)
	mark := func(ranks lattice.Range) {
		for rank := ranks.Lo; rank < ranks.Hi; rank++ {
			held[rank] = true
		}
	}
	for ranks := range a.shards {
		mark(ranks)
	}
	for r := range a.scheduler.records.Overlapping(lattice.AllRanks) {
		if slices.ContainsFunc(r.holders, func(w *worker) bool { return counts(w.Dir, r.Range) }) {
			mark(r.Range)
		}
	}
	return held
}

// checkRecords holds them against each other, and against the database.
func (a *audit) checkRecords() {
	var end uint64
	for r := range a.scheduler.records.Overlapping(lattice.AllRanks) {
		if r.Lo < end || r.collected != a.shards[r.Range] || r.collected && !a.db.Has(r.Info) {
			a.t.Fatalf("at %v, record %v overlaps another, or the database sees it otherwise", a.now, r.Range)
		}
		end = r.Hi
	}
}

func (a *audit) checkLeases(orders []*Order) {
	var held []bool
	for _, order := range orders {
		for _, l := range order.Leases {
			if held == nil {
				held = a.held(func(store string, ranks lattice.Range) bool { return a.vouches(store, ranks) || a.inGrace(store) })
			}
			a.checkLease(order.Dir, l, held)
		}
	}
}

func (a *audit) checkLease(store string, l Lease, held []bool) {
	if !a.ready[store] {
		a.t.Fatalf("at %v, %s got a lease without being ready", a.now, store)
	}
	for source := range a.config.Plan.Sources(l.Block) {
		if slices.Contains(held[source.Lo:source.Hi], false) {
			a.t.Fatalf("at %v, block %v was leased without its source %v", a.now, l.Block, source)
		}
	}
	ranks := a.config.Plan.BlockRanks(l.Block)
	for rank := ranks.Lo; rank < ranks.Hi; rank++ {
		if held[rank] == slices.ContainsFunc(l.Outputs, lattice.Range{Lo: rank, Hi: rank + 1}.Overlaps) || len(l.Outputs) == 0 {
			a.t.Fatalf("at %v, outputs %v are not the gaps of block %v: see rank %d", a.now, l.Outputs, ranks, rank)
		}
	}
	for _, other := range a.granted {
		if other.ranks.Overlaps(ranks) && a.now-other.at < a.config.StallTimeout {
			a.t.Fatalf("at %v, block %v was leased again while %s had time left", a.now, l.Block, other.store)
		} else if other.ranks.Overlaps(ranks) {
			a.excused += ranks.Len() // it may have waited for a source behind another's fault
		}
	}
	a.granted[l.ID] = grant{store, ranks, a.now}
}

func (a *audit) checkDone() {
	if !a.scheduler.Done() {
		return
	}
	held := a.held(func(store string, ranks lattice.Range) bool { return !a.config.Collect && a.vouches(store, ranks) })
	if rank := slices.Index(held, false); rank >= 0 {
		a.t.Fatalf("at %v, the search is done without rank %d", a.now, rank)
	}
}

// released checks that a worker that has drained takes no only copy with it.
func (a *audit) released(m *machine) {
	for r := range a.scheduler.records.Overlapping(lattice.AllRanks) {
		if a.config.Collect && !a.shards[r.Range] && slices.Contains(r.holders, a.scheduler.workers[m.Dir]) {
			a.t.Fatalf("at %v, %s was released before %v was collected", a.now, m.Dir, r.Range)
		}
	}
}

func (a *audit) checkEnd() {
	plan := a.config.Plan
	if repeated := a.computed - plan.Ranks().Len(); repeated > a.excused {
		a.t.Errorf("%d ranks were computed again, and the faults explain %d", repeated, a.excused)
	}
	if p := a.scheduler.Progress(); p.BlocksDone != plan.Blocks() || p.RanksDone != plan.Ranks().Len() || len(p.Layers) > 0 || a.scheduler.redos > 0 {
		a.t.Errorf("a finished search of %d blocks reports %+v", plan.Blocks(), p)
	}
}

// excuseLeases allows for the leases that a machine has, or gets before it is missed.
func (a *audit) excuseLeases(m *machine) {
	a.excused += leasesAheadPerThread * uint64(m.Threads) * a.config.Plan.BlockSize
}

func (a *audit) excuseDisk(m *machine) {
	for _, s := range m.disk {
		if !a.shards[s.Range] {
			a.excused += s.Len()
		}
	}
}

// excuseUnlisted allows for the results of a worker that the next coordinator will not wait for.
func (a *audit) excuseUnlisted(m *machine) {
	if !slices.ContainsFunc(a.expected, func(known Identity) bool { return known.Dir == m.Dir }) {
		a.excuseDisk(m)
	}
}

// excuseTheSilent allows, once an absence, for the disk of a machine that has
// overstayed. One that is back in time must cost none of its results.
func (a *audit) excuseTheSilent() {
	for _, m := range a.machines {
		heardAt, seen := a.heardAt[m.Dir]
		late := seen && a.now+step-heardAt >= a.config.WorkerTimeout || !a.ready[m.Dir] && a.now+step-a.firstJoinAt >= a.config.RejoinWait && !seen
		if late && !a.writtenOff[m] {
			a.excuseDisk(m)
		}
		a.writtenOff[m] = late
	}
}
