package scheduler

import (
	"errors"
	"slices"
	"time"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

var errStoreDown = errors.New("the store does not answer")

// A bucket is the place of the database, in memory. Workers put their shards there, and
// the coordinator counts a range as safe once it has read that a shard holds it.
type bucket struct {
	*memoryPlace
	files  []*sealed // the whole ones
	unseen []*sealed // announced to this coordinator, which cannot see them yet
	// The blocks that have failed for want of it, by first rank.
	starved map[uint64]bool
	// The ends of its faults.
	fullUntil, slowUntil, refusingUntil, vanishedUntil, staleUntil time.Duration
}

type sealed struct {
	name      string
	bytes     int64
	segments  []lattice.Range
	stepsLeft int  // of its upload
	torn      bool // only a part of it will arrive
	visibleAt time.Duration
}

// storeOutage may outlast all of the scheduler's timeouts.
func (w *world) storeOutage() time.Duration { return w.now + 6*w.outage() }

var storeFaults = []fault{
	{"full store", func(w *world, _ *machine) { w.bucket.fullUntil = w.storeOutage() }},
	{"slow store", func(w *world, _ *machine) { w.bucket.slowUntil = w.storeOutage() }},
	{"refusing store", func(w *world, _ *machine) { w.bucket.refusingUntil = w.storeOutage() }},
	{"vanished store", func(w *world, _ *machine) { w.bucket.vanishedUntil = w.storeOutage() }},
	{"stale listing", func(w *world, _ *machine) { w.bucket.staleUntil = w.storeOutage() }},
	{"half-written shard", func(_ *world, m *machine) { m.tearsNext = true }},
	{"evict", func(w *world, m *machine) {
		m.disk = slices.DeleteFunc(m.disk, func(s stored) bool { return w.shards[s.Range] })
	}},
	{"only the store is left", func(w *world, _ *machine) {
		for _, m := range w.machines {
			w.kill(m)
			w.audit.excuseUnsealed(m)
			w.newDisk(m)
		}
		w.killCoordinator() // which finds nothing on the disks to excuse
		w.expected = nil
	}},
}

// A refusing store turns away every other request. A vanished one answers none.
func (w *world) storeAnswers() bool {
	return w.now >= w.bucket.vanishedUntil && (w.now >= w.bucket.refusingUntil || w.random.IntN(2) == 0)
}

// upload moves a machine's shard on by a step, or seals the next. A put that fails
// is begun again.
func (w *world) upload(m *machine) {
	l, b := m.link, w.bucket
	file := l.uploading
	switch {
	case file == nil && len(l.pushes) > 0 && w.random.IntN(3) == 0:
		file = &sealed{stepsLeft: w.random.IntN(3), torn: m.tearsNext}
		file.segments = slices.DeleteFunc(l.pushes, func(ranks lattice.Range) bool { return !w.read(m, ranks) })
		l.uploading, l.pushes, m.tearsNext = file, nil, false
	case file == nil || w.now < b.slowUntil && w.random.IntN(50) > 0:
	case file.stepsLeft > 0:
		file.stepsLeft--
	case file.torn || w.now < b.fullUntil || !w.storeAnswers():
		if file.torn {
			b.put(file, w.config.Plan.Board)
		}
		l.uploading, l.pushes = nil, append(l.pushes, file.segments...)
	default:
		l.uploading, file.visibleAt, b.files = nil, b.staleUntil, append(b.files, file)
		b.put(file, w.config.Plan.Board)
		l.send(func() { b.unseen = append(b.unseen, file) })
	}
}

// confirmShards is the coordinator looking for the shards that it has been told of.
func (w *world) confirmShards() {
	w.bucket.unseen = slices.DeleteFunc(w.bucket.unseen, func(file *sealed) bool {
		if w.now < file.visibleAt || !w.storeAnswers() {
			return false
		}
		for _, e := range chomptest.Value(w.db.Contents(w.t.Context(), file.name, file.bytes)) {
			if w.scheduler.Wants(e.Info) {
				w.db.Add(e)
				w.scheduler.Collected(e.Info)
				w.shards[e.Range] = true
			}
			chomptest.Must(w.t, w.db.Compare(w.t.Context(), e.Info, e))
		}
		return true
	})
}

// readStore fetches a source of a block that no worker can supply.
func (w *world) readStore(block lattice.Block) (fetched bool, err error) {
	if !w.storeAnswers() {
		w.bucket.starved[w.config.Plan.BlockRanks(block).Lo] = true
		return false, errStoreDown
	}
	return w.now >= w.bucket.slowUntil || w.random.IntN(8) > 0, nil
}

// starved reports whether the search has stopped at a block that the store let down.
func (w *world) starved() bool {
	for lo, failures := range w.scheduler.blamed {
		if len(failures) >= MaxAttempts && w.bucket.starved[lo] {
			return true
		}
	}
	return false
}

// excuseUnsealed allows for the results that are on a disk, and in no whole shard.
func (a *audit) excuseUnsealed(m *machine) {
	for _, s := range m.disk {
		if !slices.ContainsFunc(a.bucket.files, func(file *sealed) bool { return slices.Contains(file.segments, s.Range) }) {
			a.excused += s.Len()
		}
	}
}

// excuseUnseen allows for the results that a new index has left out, and no disk has.
func (a *audit) excuseUnseen() {
	for _, file := range a.bucket.files {
		for _, ranks := range file.segments {
			if !a.shards[ranks] && !slices.ContainsFunc(a.machines, func(m *machine) bool { return slices.Contains(m.disk, stored{Range: ranks}) }) {
				a.excused += ranks.Len()
			}
		}
	}
}
