// Package scheduler decides which worker computes which block, and knows who
// holds each result.
//
// It is a state machine with no I/O, goroutine or clock of its own. Its owner
// feeds it events and the time, calls Dispatch, and carries out what that returns.
// It is not safe for concurrent use.
package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// MaxAttempts is how often a block may fail before it stops the search.
const MaxAttempts = 6

// Config is fixed for a scheduler's life.
type Config struct {
	Plan *lattice.Plan
	// Band is how many layers are taken together, in rank order. More than 1 reads a
	// source again sooner, while it is still cached, and leaves fewer blocks ready.
	Band int
	// Collect makes the search end only when the coordinator has every segment.
	Collect bool
	// WorkerTimeout is the silence after which a worker and its segments are lost.
	WorkerTimeout time.Duration
	// StallTimeout is how long a lease may go without progress.
	StallTimeout time.Duration
	// Expected are the workers that may hold results of an earlier run. They have
	// RejoinWait to come back, from when the first worker joins. No lease is granted meanwhile.
	Expected   []Identity
	RejoinWait time.Duration
}

// A Record is a range that an earlier run has finished.
type Record struct {
	segment.Info
	// Collected is false if the segment has been lost. Its replacement must then agree with it.
	Collected bool
}

// An Order is what one worker is to be told.
type Order struct {
	Dir     string
	Leases  []Lease
	Urgent  []lattice.Range // segments to send, for a reader who cannot reach the worker
	Release bool            // it has drained
	Evict   bool            // it is silent or stuck: end its session
}

// Output is what the owner has to do.
type Output struct {
	Orders []*Order
	// Notes are events that the operator should see.
	Notes []string
}

// A Scheduler runs one search.
type Scheduler struct {
	Config
	now time.Duration
	err error

	records   lattice.RangeMap[*record]
	covered   lattice.RangeSet // by the records that someone holds
	collected lattice.RangeSet
	produced  map[string]uint64 // counts those records by the producer's name
	losses    int               // rises when covered shrinks

	frontier *lattice.Frontier
	// The maps are by a block's first rank. A task is in exactly one of queue,
	// retries, parked and leased.
	tasks      map[uint64]*task
	queue      taskQueue
	retries    taskQueue          // of blocks that have failed
	parked     map[uint64][]*task // by the source block that they wait for
	leased     map[uint64]*lease
	blamed     map[uint64][]*worker // one for each failure
	redos      int                  // tasks that a loss made; while there are none, every task has its sources
	parks      int                  // in this Dispatch
	blocksDone uint64
	lastLease  uint64
	unplaced   bool // ignore where data lies, to measure what placement saves

	workers     map[string]*worker // by directory
	roster      []*worker          // in order of first sight, so that runs repeat
	anyJoin     bool
	stopping    bool
	pausedUntil time.Duration
	calm        bool                           // nothing has happened since the last Dispatch that could lead to a lease or a release
	turn        int                            // the place in roster that is next in line for a block that is not near
	usable      struct{ workers, threads int } // as of the last Dispatch
	orders      map[*worker]*Order
	output      Output
	computed    struct{ blocks, positions uint64 }
}

// New returns a scheduler at time 0, for a search that already has these records.
func New(config Config, records []Record) *Scheduler {
	s := &Scheduler{
		Config: config, leased: map[uint64]*lease{}, blamed: map[uint64][]*worker{},
		tasks: map[uint64]*task{}, parked: map[uint64][]*task{}, produced: map[string]uint64{},
		workers: map[string]*worker{}, orders: map[*worker]*Order{},
	}
	for _, saved := range records {
		r := &record{Info: saved.Info, collected: saved.Collected}
		s.records.Set(r.Range, r)
		if r.collected {
			s.covered.Add(r.Range)
			s.collected.Add(r.Range)
			s.produced[r.Producer]++
		}
	}
	for _, identity := range config.Expected {
		w := s.worker(identity.Dir)
		w.Identity, w.expected = identity, true
	}
	var ready []lattice.Block
	s.frontier, ready = lattice.NewFrontier(s.Plan, &s.covered)
	s.blocksDone = s.Plan.BlocksCovered(&s.covered)
	s.addReady(ready)
	return s
}

// Err returns why the search cannot go on, if so.
func (s *Scheduler) Err() error { return s.err }

// Solved reports whether every rank has been computed and is held by someone.
func (s *Scheduler) Solved() bool { return s.covered.Covers(s.Plan.Ranks()) }

// Done reports whether the search is over: collected or, where that is not asked
// for, solved with every holder present. An absent one may have lost its disk.
func (s *Scheduler) Done() bool {
	if s.err != nil || !s.Solved() {
		return false
	}
	return s.collected.Covers(s.Plan.Ranks()) || !s.Collect && !slices.ContainsFunc(s.roster, (*worker).inDoubt)
}

// Tick moves the clock forward, and acts on every deadline that has passed.
func (s *Scheduler) Tick(now time.Duration) {
	s.now, s.calm = now, false
	for _, w := range slices.Clone(s.roster) {
		s.checkWorker(w)
	}
}

// AwaitUnknown grants no lease for RejoinWait, since workers that nobody knows of may hold results.
func (s *Scheduler) AwaitUnknown() { s.pausedUntil = s.now + s.RejoinWait }

// Stop ends the granting of leases.
func (s *Scheduler) Stop() { s.stopping = true }

// Stopped reports whether, after Stop, every lease has ended and all is handed over.
func (s *Scheduler) Stopped() bool {
	return s.stopping && !slices.ContainsFunc(s.roster, func(w *worker) bool { return !s.settled(w) })
}

// Dispatch grants what leases it can, and returns all that has come up since the
// last call.
func (s *Scheduler) Dispatch() Output {
	if !s.calm {
		awaiting := s.now < s.pausedUntil || slices.ContainsFunc(s.roster, (*worker).awaited)
		if s.err == nil && !s.stopping && !awaiting {
			s.grantLeases()
		}
		for _, w := range s.roster {
			if w.state == draining && s.settled(w) {
				w.state = released
				s.order(w).Release = true
			}
		}
		s.calm = s.parks < parksPerDispatch
	}
	output := s.output
	s.output = Output{}
	clear(s.orders)
	return output
}

func (s *Scheduler) order(w *worker) *Order {
	if s.orders[w] == nil {
		s.orders[w] = &Order{Dir: w.Dir}
		s.output.Orders = append(s.output.Orders, s.orders[w])
	}
	return s.orders[w]
}

func (s *Scheduler) note(format string, args ...any) {
	s.output.Notes = append(s.output.Notes, fmt.Sprintf(format, args...))
}

func (s *Scheduler) stop(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
}
