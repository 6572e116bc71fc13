package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"
)

const never = time.Duration(math.MaxInt64)

// An Identity is what a worker says of itself.
type Identity struct {
	Dir     string
	Name    string
	Address string
	Threads int
}

type workerState int

const (
	away    workerState = iota // no session; it may still count as a holder
	joining                    // listing what it holds
	active
	draining
	released
)

// A worker is a data directory, across the sessions of the processes that use it.
type worker struct {
	Identity
	state       workerState
	expected    bool      // it held segments when this run began, and has not listed them yet
	leases      []*lease  // of this session, the expired ones included
	near        taskQueue // the queued tasks that lie near its data
	busy        int       // its leases that are not yet being saved
	expired     int       // and those that have expired
	strikes     int       // its failures since it last finished a block
	held        map[*record]bool
	uncollected int // of those

	// alone is the list of holders that all its unduplicated records share, to save memory.
	alone []*worker

	heardAt, progressAt, fetchedAt time.Duration
	restUntil                      time.Duration
	lostAt                         time.Duration    // when, if still away, its segments stop counting
	unconfirmed                    map[*record]bool // while joining: what it held before, and has yet to list
}

func (w *worker) awaited() bool { return w.expected }

// settled reports whether a worker has no lease, and nothing left to hand over.
func (s *Scheduler) settled(w *worker) bool {
	owes := s.Collect && w.uncollected > 0
	return w.state == away || w.state != joining && len(w.leases) == 0 && !owes
}

// missing reports whether the worker is not yet back while its segments still count.
func (w *worker) missing() bool { return w.lostAt != never }

// inDoubt reports whether it counts as a holder without having said so in this session.
func (w *worker) inDoubt() bool { return w.state <= joining && len(w.held) > 0 }

func (w *worker) hold(r *record) {
	if w.held[r] {
		return
	}
	if len(r.holders) == 0 {
		r.holders = w.alone
	} else {
		r.holders = append(r.holders, w)
	}
	w.held[r] = true
	if !r.collected {
		w.uncollected++
	}
}

func (s *Scheduler) worker(dir string) *worker {
	if s.workers[dir] == nil {
		w := &worker{Identity: Identity{Dir: dir}, held: map[*record]bool{}, lostAt: never}
		w.alone = []*worker{w}
		s.workers[dir], s.roster = w, append(s.roster, w)
	}
	return s.workers[dir]
}

// connected returns the worker with a session for a directory, and notes that it spoke.
func (s *Scheduler) connected(dir string) *worker {
	w := s.workers[dir]
	if w == nil || w.state == away {
		return nil
	}
	w.heardAt = s.now
	return w
}

// NameOf returns the name that a worker is known by, if any.
func (s *Scheduler) NameOf(dir string) string {
	if w := s.workers[dir]; w != nil {
		return w.Name
	}
	return ""
}

// Join opens a session, in place of any other for that directory. Hold calls follow,
// and then Ready.
func (s *Scheduler) Join(identity Identity) {
	if !s.anyJoin {
		s.anyJoin = true
		for _, absent := range s.roster {
			absent.lostAt = s.now + s.RejoinWait
		}
	}
	s.Leave(identity.Dir)
	w := s.worker(identity.Dir)
	s.cancelOrder(w)
	w.Identity, w.state, w.heardAt, w.unconfirmed = identity, joining, s.now, maps.Clone(w.held)
}

// Ready ends a worker's list of what it holds. Whatever it was thought to hold,
// and has not listed, is lost.
func (s *Scheduler) Ready(dir string) {
	w := s.connected(dir)
	if w == nil || w.state != joining {
		return
	}
	for _, r := range inRankOrder(w.unconfirmed) {
		s.release(r, w)
	}
	w.state, w.unconfirmed, w.expected, w.lostAt = active, nil, false, never
	s.calm = false
}

// Heard records a heartbeat.
func (s *Scheduler) Heard(dir string) { s.connected(dir) }

// Drain stops granting leases to a worker. It is released once it is settled.
func (s *Scheduler) Drain(dir string) {
	if w := s.connected(dir); w != nil && w.state == active {
		w.state, s.calm = draining, false
	}
}

// Leave ends a worker's session and its leases. Its segments go on counting until
// it has been silent for WorkerTimeout, so that a quick restart loses nothing.
func (s *Scheduler) Leave(dir string) {
	w := s.workers[dir]
	if w == nil || w.state == away {
		return
	}
	for _, l := range slices.Clone(w.leases) {
		if l.Stage == Running && !l.expired {
			s.blame(l.Block, w, "the worker was lost while computing it")
		}
		s.endLease(l)
	}
	// Only Ready clears the deadline, so a worker that keeps dying as it joins is lost too.
	w.state, s.calm = away, false
	if w.lostAt == never {
		w.lostAt = w.heardAt + s.WorkerTimeout
	}
	s.cancelOrder(w)
}

// cancelOrder drops what was meant for a session that has ended.
func (s *Scheduler) cancelOrder(w *worker) {
	if order := s.orders[w]; order != nil {
		*order = Order{Dir: w.Dir}
	}
}

func (s *Scheduler) evict(w *worker, state string) {
	s.note("worker %q has been %s", w.Name, state)
	s.Leave(w.Dir)
	s.order(w).Evict = true
}

func (s *Scheduler) checkWorker(w *worker) {
	if w.state != away && s.now-w.heardAt >= s.WorkerTimeout {
		s.evict(w, fmt.Sprintf("silent for %v", s.WorkerTimeout))
	}
	if w.state == away && s.now >= w.lostAt {
		s.forget(w)
	}
	s.checkLeases(w)
}

// forget stops counting on a worker that has not come back, and on its segments.
func (s *Scheduler) forget(w *worker) {
	before := s.losses
	for _, r := range inRankOrder(w.held) {
		s.release(r, w)
	}
	if w.expected {
		s.note("%q has not come back, so what only it held is computed again", w.Name)
	}
	w.lostAt, w.expected = never, false
	delete(s.workers, w.Dir)
	s.roster = slices.DeleteFunc(s.roster, func(other *worker) bool { return other == w })
	if lost := s.losses - before; lost > 0 {
		s.note("%q has not come back; segments that only it held, to be computed again: %d", w.Name, lost)
	}
}

func inRankOrder(set map[*record]bool) []*record {
	return slices.SortedFunc(maps.Keys(set), func(a, b *record) int { return cmp.Compare(a.Lo, b.Lo) })
}
