package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

const (
	// A worker gets one lease ahead for each thread, so that it fetches while it
	// computes, and may be saving twice as many again before it gets no more.
	leasesAheadPerThread = 2
	leasesPerThread      = 4

	// layerSlack is how far above the lowest queued layer a worker may reach for
	// a block that is near its data.
	layerSlack = 2
)

// A Stage is how far a lease has come.
type Stage int

// The stages, in order. The last three end a lease.
const (
	Waiting Stage = iota + 1
	Running
	Saving
	Finished
	Returned
	Failed
)

// A Lease is a block for a worker to compute.
type Lease struct {
	ID      uint64
	Block   lattice.Block
	Outputs []lattice.Range // the parts that nobody holds
}

// A Report is a worker's word on one lease.
type Report struct {
	ID        uint64
	Stage     Stage
	Positions uint64 // done so far
	Error     string
}

type lease struct {
	Lease
	Stage      Stage
	worker     *worker
	ranks      lattice.Range
	positions  uint64
	progressAt time.Duration
	losses     int // the scheduler's count when it was granted
	// An expired lease has been offered to others, but still fills its worker's
	// place: a stuck worker is not handed more.
	expired bool
}

// Report applies a worker's word on a lease. The Hold calls for its outputs come
// before Finished.
func (s *Scheduler) Report(store string, report Report) {
	w := s.connected(store)
	if w == nil {
		return
	}
	i := slices.IndexFunc(w.leases, func(l *lease) bool { return l.ID == report.ID })
	if i < 0 {
		return
	}
	l := w.leases[i]
	if report.Stage > l.Stage || report.Positions > l.positions {
		l.Stage, l.positions = max(l.Stage, report.Stage), max(l.positions, min(report.Positions, l.ranks.Len()))
		l.progressAt, w.progressAt = s.now, s.now
	}
	switch l.Stage {
	case Waiting, Running, Saving:
		return
	case Finished:
		s.computed.blocks, s.computed.positions = s.computed.blocks+1, s.computed.positions+l.ranks.Len()
		if s.followLosses(); !s.covered.Covers(l.ranks) {
			s.fail(l, "its results did not cover the block")
		}
	case Failed:
		s.fail(l, report.Error)
	case Returned:
	}
	s.endLease(l)
}

// Fetched records that a worker has received more of its sources, which is
// progress for the leases that wait on them.
func (s *Scheduler) Fetched(store string) {
	if w := s.connected(store); w != nil {
		w.progressAt = s.now
	}
}

// fail counts a failure against a block, unless a lost or missing source may explain it.
func (s *Scheduler) fail(l *lease, reason string) {
	s.note("block %v failed on worker %q: %s", l.Block, l.worker.Name, reason)
	if l.losses == s.losses && !l.expired && !slices.ContainsFunc(s.roster, (*worker).missing) {
		s.blame(l.Block, l.worker, reason)
	}
}

func (s *Scheduler) blame(block lattice.Block, w *worker, reason string) {
	ranks := s.Plan.BlockRanks(block)
	if s.attempts[ranks.Lo]++; s.attempts[ranks.Lo] >= MaxAttempts {
		s.stop("block %v, ranks %v, has failed %d times, last on worker %q: %s", block, ranks, MaxAttempts, w.Name, reason)
	}
}

func (s *Scheduler) checkLease(l *lease) {
	since := l.progressAt
	if l.Stage == Waiting {
		since = max(since, l.worker.progressAt) // it is in line behind the others
	}
	if l.expired || s.now-since < s.StallTimeout {
		return
	}
	s.fail(l, fmt.Sprintf("it made no progress for %v", s.StallTimeout))
	l.expired = true
	s.requeue(l)
}

func (s *Scheduler) endLease(l *lease) {
	l.worker.leases = slices.DeleteFunc(l.worker.leases, func(other *lease) bool { return other == l })
	s.requeue(l)
}

// requeue offers a lease's block to others, if it still needs computing.
func (s *Scheduler) requeue(l *lease) {
	if s.leased[l.ranks.Lo] != l {
		return
	}
	delete(s.leased, l.ranks.Lo)
	if t := s.tasks[l.ranks.Lo]; t != nil {
		s.enqueue(t)
	}
}

// grantLeases fills idle threads first, with blocks near their data where it can.
func (s *Scheduler) grantLeases() {
	s.grantWhile(1, true, 0)
	s.grantWhile(1, false, 0)
	// A block leased ahead cannot go to whoever falls idle first, so keep some back.
	others := -1
	for _, w := range s.roster {
		if w.state == active {
			others++
		}
	}
	s.grantWhile(leasesAheadPerThread, true, others)
	s.grantWhile(leasesAheadPerThread, false, 2*others)
}

// grantWhile goes round the workers with fewer than perThread unfinished leases a
// thread, until only reserve tasks are queued.
func (s *Scheduler) grantWhile(perThread int, onlyNear bool, reserve int) {
	for granted := true; granted; {
		granted = false
		for _, w := range s.roster {
			if s.queue.tasks().Len() <= max(reserve, 0) {
				return
			} else if !w.hasRoom(perThread) {
				continue
			}
			t := s.queue.first()
			if near := w.near.first(); near != nil && near.layer <= t.layer+layerSlack {
				t = near
			} else if onlyNear {
				continue
			}
			s.grant(w, t)
			granted = true
		}
	}
}

func (w *worker) hasRoom(perThread int) bool {
	if w.state != active || len(w.leases) >= leasesPerThread*w.Threads {
		return false
	}
	busy := 0
	for _, l := range w.leases {
		if l.expired {
			return false
		} else if l.Stage < Saving {
			busy++
		}
	}
	return busy < perThread*w.Threads
}

func (s *Scheduler) grant(w *worker, t *task) {
	s.dequeue(t)
	s.lastLease++
	l := &lease{
		Lease: Lease{ID: s.lastLease, Block: t.Block, Outputs: s.covered.Gaps(t.ranks)},
		Stage: Waiting, worker: w, ranks: t.ranks, progressAt: s.now, losses: s.losses,
	}
	s.leased[t.ranks.Lo], w.leases = l, append(w.leases, l)
	s.order(w).Leases = append(s.order(w).Leases, l.Lease)
}
