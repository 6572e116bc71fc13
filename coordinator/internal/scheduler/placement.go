package scheduler

const (
	// A worker gets one lease ahead for each thread, so that it fetches while it
	// computes, and may be saving twice as many again before it gets no more.
	leasesAheadPerThread = 2
	leasesPerThread      = 4

	// layerSlack is how far above the lowest queued layer a worker may reach for
	// a block that is near its data.
	layerSlack = 2
)

// grantLeases fills idle threads first, with blocks near their data where it can.
func (s *Scheduler) grantLeases() {
	s.grantRetries()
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

// grantRetries gives each block that has failed to a worker with the cleanest
// record, even if that means waiting: one bad machine must not use up its attempts.
func (s *Scheduler) grantRetries() {
	for t := s.retries.first(); t != nil; t = s.retries.first() {
		if s.park(t) {
			continue
		}
		var chosen *worker
		for _, w := range s.leastSuspect(t) {
			if s.hasRoom(w, leasesAheadPerThread) && (chosen == nil || w.Threads-w.busy > chosen.Threads-chosen.busy) {
				chosen = w
			}
		}
		if chosen == nil {
			return
		}
		s.grant(chosen, t)
	}
}

// leastSuspect returns the usable workers with the fewest failures, on this block
// and of late.
func (s *Scheduler) leastSuspect(t *task) (workers []*worker) {
	fewest := 0
	for _, w := range s.roster {
		if !w.usable() {
			continue
		}
		failures := w.strikes
		for _, blamed := range s.blamed[t.ranks.Lo] {
			if blamed == w {
				failures++
			}
		}
		if len(workers) == 0 || failures < fewest {
			workers, fewest = append(workers[:0], w), failures
		} else if failures == fewest {
			workers = append(workers, w)
		}
	}
	return workers
}

// grantWhile goes round the workers with fewer than perThread unfinished leases a
// thread, until only reserve tasks are queued.
func (s *Scheduler) grantWhile(perThread int, onlyNear bool, reserve int) {
	for again := true; again; {
		again = false
		for _, w := range s.roster {
			if !s.hasRoom(w, perThread) {
				continue
			} else if s.queue.tasks().Len() <= max(reserve, 0) {
				return
			}
			t := s.queue.first()
			if near := w.near.first(); near != nil && near.layer <= t.layer+layerSlack {
				t = near
			} else if onlyNear {
				continue
			}
			if again = true; !s.park(t) {
				s.grant(w, t)
			}
		}
	}
}

func (w *worker) usable() bool { return w.state == active && w.expired == 0 }

func (s *Scheduler) hasRoom(w *worker, perThread int) bool {
	return w.busy < perThread*w.Threads && w.usable() && len(w.leases) < leasesPerThread*w.Threads && s.now >= w.restUntil
}

func (s *Scheduler) grant(w *worker, t *task) {
	s.dequeue(t)
	s.lastLease++
	l := &lease{
		Lease: Lease{ID: s.lastLease, Block: t.Block, Outputs: s.covered.Gaps(t.ranks)},
		Stage: Waiting, worker: w, ranks: t.ranks, progressAt: s.now, losses: s.losses,
	}
	s.leased[t.ranks.Lo], w.leases = l, append(w.leases, l)
	w.busy++
	s.order(w).Leases = append(s.order(w).Leases, l.Lease)
}
