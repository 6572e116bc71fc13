package scheduler

import (
	"iter"
	"slices"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// ErrDisagree marks a search that stopped because two results for one range differ.
var ErrDisagree = failure.Damaged("disagree")

// A record outlives its last holder, so that a recomputation is compared with it.
// Records never overlap.
type record struct {
	segment.Info
	holders   []*worker
	collected bool
}

func (r *record) available() bool { return r.collected || len(r.holders) > 0 }

// Hold records that a worker has a segment: a result, or one from an earlier run.
// collected says that the coordinator has it too. A duplicate is harmless if it
// agrees, and stops the search if not. A segment that straddles others, from
// another plan, is ignored.
func (s *Scheduler) Hold(dir string, info segment.Info, collected bool) {
	w := s.connected(dir)
	if w == nil {
		return
	}
	s.calm = false
	r, known := s.records.Get(info.Range)
	if known && !r.Agrees(info) {
		s.stop("workers %q and %q %w on ranks %v: %d P-positions with digest %016x, against %d with digest %016x; one of the two machines miscomputes",
			r.Producer, info.Producer, ErrDisagree, info.Range, r.Count, r.Digest, info.Count, info.Digest)
		return
	}
	if !known {
		overlapped := slices.Collect(s.records.Overlapping(info.Range))
		if slices.ContainsFunc(overlapped, (*record).available) {
			return
		}
		for _, lost := range overlapped {
			s.records.Delete(lost.Range)
		}
		r = &record{}
		s.records.Set(info.Range, r)
	}

	isNew := !r.available()
	if isNew {
		r.Info = info
		if info.Producer == w.Name {
			r.Producer = w.Name // one copy of the string, not one a record
		}
	}
	delete(w.unconfirmed, r)
	w.hold(r)
	if isNew {
		s.cover(r)
	}
	if collected {
		s.Collected(info)
	}
}

// Collected records that the coordinator has a segment of which Wants approved.
func (s *Scheduler) Collected(info segment.Info) {
	r, known := s.records.Get(info.Range)
	if !known || !r.Agrees(info) || r.collected {
		return
	}
	if !r.available() {
		s.cover(r)
	}
	r.collected, s.calm = true, false
	s.collected.Add(r.Range)
	for _, w := range r.holders {
		w.uncollected--
	}
}

// Wants reports whether a segment is the one on record for its range.
func (s *Scheduler) Wants(info segment.Info) bool {
	r, known := s.records.Get(info.Range)
	return known && r.Agrees(info)
}

// Lose records that a worker cannot supply a segment after all.
func (s *Scheduler) Lose(dir string, ranks lattice.Range, reason string) {
	r, known := s.records.Get(ranks)
	if w := s.workers[dir]; known && slices.Contains(r.holders, w) {
		s.note("worker %q cannot supply ranks %v: %s", w.Name, ranks, reason)
		if len(r.holders) == 1 && !r.collected && ranks.Overlaps(s.Plan.Ranks()) {
			s.blame(s.Plan.BlockAt(ranks.Lo), w, reason) // first, so that another worker redoes it
		}
		s.release(r, w)
	}
}

// release removes a holder of a record.
func (s *Scheduler) release(r *record, w *worker) {
	r.holders = slices.DeleteFunc(slices.Clone(r.holders), func(holder *worker) bool { return holder == w })
	s.calm = false
	delete(w.held, r)
	if !r.collected {
		w.uncollected--
	}
	delete(w.unconfirmed, r)
	if !r.available() {
		s.uncover(r)
	}
}

// A Holder is a worker that has results which are not collected, or soon may.
type Holder struct {
	Identity
	Segments int
	Awaited  bool // it has yet to say what it holds
}

// Holders returns the workers that a later run should wait for, and the ranks that only they have.
func (s *Scheduler) Holders() (holders []Holder, ranks []lattice.Range) {
	for _, w := range s.roster {
		if w.uncollected > 0 || w.expected || w.state != away && !s.stopping && !s.Solved() {
			holders = append(holders, Holder{w.Identity, w.uncollected, w.expected})
		}
	}
	for held := range s.covered.Within(lattice.AllRanks) {
		ranks = append(ranks, s.collected.Gaps(held)...)
	}
	return holders, ranks
}

// Available yields, in order, the segments overlapping a range that someone holds.
func (s *Scheduler) Available(ranks lattice.Range) iter.Seq[segment.Info] {
	return func(yield func(segment.Info) bool) {
		s.records.Overlapping(ranks)(func(r *record) bool { return !r.available() || yield(r.Info) })
	}
}

// Gaps returns the parts of a range that nobody holds.
func (s *Scheduler) Gaps(ranks lattice.Range) []lattice.Range { return s.covered.Gaps(ranks) }

// A Location is a segment that someone holds.
type Location struct {
	segment.Info
	Addresses []string // of its connected holders
	Collected bool
}

// Locate returns up to limit of the held segments that overlap a range.
func (s *Scheduler) Locate(ranks lattice.Range, limit int) []Location {
	var locations []Location
	for r := range s.records.Overlapping(ranks) {
		if len(locations) >= limit {
			break
		} else if !r.available() {
			continue
		}
		location := Location{Info: r.Info, Collected: r.collected}
		for _, w := range r.holders {
			if w.state != away && w.Address != "" {
				location.Addresses = append(location.Addresses, w.Address)
			}
		}
		locations = append(locations, location)
	}
	return locations
}

// Summon asks a segment's connected holders to send it at once, because a reader
// cannot reach them. It reports whether anyone was asked.
func (s *Scheduler) Summon(ranks lattice.Range) (asked bool) {
	if r, known := s.records.Get(ranks); known {
		for _, w := range r.holders {
			if w.state != away {
				s.order(w).Urgent, asked = append(s.order(w).Urgent, ranks), true
			}
		}
	}
	return asked
}
