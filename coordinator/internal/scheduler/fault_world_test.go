package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// A machine is a simulated worker. It does what package worker does, a step at a time.
type machine struct {
	Identity
	disk      []stored
	link      *link // nil while it has no session
	draining  bool
	tearsNext bool // its next shard will be half written
	// The ends of its faults: no process, a stopped one, no network, threads that hang.
	downUntil, frozenUntil, cutUntil, stuckUntil time.Duration
}

type stored struct {
	lattice.Range
	corrupt bool
}

// A link is one session. Messages keep their order, and take a step or more.
type link struct {
	Identity
	toCoordinator []func()
	toWorker      []*Order
	closed        bool // by the coordinator
	answeredAt    time.Duration

	jobs      []*job
	pushes    []lattice.Range
	uploading *sealed
}

type job struct {
	Lease
	done uint64
}

func (l *link) send(message func()) { l.toCoordinator = append(l.toCoordinator, message) }

func (w *world) running(m *machine) bool   { return w.now >= max(m.downUntil, m.frozenUntil) }
func (w *world) reachable(m *machine) bool { return w.running(m) && w.now >= m.cutUntil }

func (w *world) stepMachine(m *machine) {
	if !w.running(m) {
		return
	}
	online := w.reachable(m) && w.scheduler != nil
	if l := m.link; l != nil && (online && l.closed || w.now-l.answeredAt >= w.config.WorkerTimeout) {
		w.hangUp(m, online)
	}
	if m.link == nil && online {
		w.join(m)
	}
	l := m.link
	if l == nil {
		return
	}
	if online && w.random.IntN(4) > 0 {
		if w.exchange(m); m.link == nil {
			return
		}
	}
	if w.now >= m.stuckUntil {
		w.compute(m)
	}
	if m.draining {
		l.send(func() { w.scheduler.Drain(l.Dir) })
	}
}

// hangUp ends a machine's session. The coordinator may not get to hear of it.
func (w *world) hangUp(m *machine, noticed bool) {
	if m.link == nil {
		return
	}
	if noticed && w.links[m.Dir] == m.link {
		w.scheduler.Leave(m.Dir)
		w.closeLink(m.Dir)
		w.dispatch()
	}
	m.link = nil
}

func (w *world) closeLink(store string) {
	if l := w.links[store]; l != nil {
		l.closed = true
		delete(w.links, store)
		w.audit.left(store)
	}
}

func (w *world) join(m *machine) {
	l := &link{Identity: m.Identity, answeredAt: w.now}
	w.closeLink(m.Dir)
	m.link, w.links[m.Dir] = l, l
	w.scheduler.Join(l.Identity)
	w.audit.joined(l.Dir)
	w.saveRecords()
	w.dispatch()
	for _, s := range m.disk {
		l.send(func() { w.hold(l, s.Range) })
	}
	l.send(func() {
		w.scheduler.Ready(l.Dir)
		w.audit.ready[l.Dir] = true
	})
}

func (w *world) hold(l *link, ranks lattice.Range) {
	info := computed(ranks).Info
	info.Producer = l.Name
	w.scheduler.Hold(l.Dir, info, w.db.Has(info))
	if w.config.Collect && !w.db.Has(info) {
		l.pushes = append(l.pushes, ranks)
	}
	w.audit.listed[l.Dir][ranks] = true
}

// exchange delivers what is on its way, in both directions.
func (w *world) exchange(m *machine) {
	l := m.link
	l.answeredAt = w.now
	w.scheduler.Heard(l.Dir)
	w.audit.heardAt[l.Dir] = w.now
	orders := l.toWorker
	l.toWorker = nil
	for _, message := range l.toCoordinator {
		message()
	}
	l.toCoordinator = nil
	w.dispatch()

	w.upload(m)
	for _, order := range orders {
		for _, granted := range order.Leases {
			l.jobs = append(l.jobs, &job{Lease: granted})
		}
		if order.Release {
			w.audit.released(m)
			w.hangUp(m, true)
			m.draining, m.downUntil = false, w.now+w.outage()
		}
	}
}

// read reports whether a machine can supply a segment, and has it own up if not.
func (w *world) read(m *machine, ranks lattice.Range) bool {
	if slices.Contains(m.disk, stored{Range: ranks}) {
		return true
	}
	m.disk = slices.DeleteFunc(m.disk, func(s stored) bool { return s.Range == ranks })
	if l := m.link; l != nil {
		l.send(func() {
			w.scheduler.Lose(l.Dir, ranks, "its copy is damaged")
			delete(w.audit.listed[l.Dir], ranks)
		})
	}
	return false
}

func (w *world) compute(m *machine) {
	l := m.link
	for _, j := range slices.Clone(l.jobs[:min(len(l.jobs), m.Threads)]) {
		report := w.advance(m, j)
		if report.Stage >= Finished {
			l.jobs = slices.DeleteFunc(l.jobs, func(other *job) bool { return other == j })
		}
		l.send(func() {
			w.scheduler.Report(l.Dir, report)
			w.audit.reported(report)
		})
	}
}

func (w *world) advance(m *machine, j *job) Report {
	if j.done == 0 {
		if m.draining {
			return Report{ID: j.ID, Stage: Returned}
		} else if fetched, err := w.fetch(m, j.Block); err != nil {
			return Report{ID: j.ID, Stage: Failed, Error: err.Error()}
		} else if !fetched {
			return Report{ID: j.ID, Stage: Running}
		}
	}
	if j.done += 1 + w.random.Uint64N(2*w.config.Plan.BlockSize); j.done < w.config.Plan.BlockRanks(j.Block).Len() {
		return Report{ID: j.ID, Stage: Running, Positions: j.done}
	}
	l := m.link
	for _, output := range j.Outputs {
		m.disk = append(slices.DeleteFunc(m.disk, func(old stored) bool { return old.Overlaps(output) }), stored{Range: output})
		w.audit.computed += output.Len()
		l.send(func() { w.hold(l, output) })
	}
	return Report{ID: j.ID, Stage: Finished}
}

// fetch reports whether a block's sources can all be had now. It fails if the
// scheduler knows no holder of one.
func (w *world) fetch(m *machine, block lattice.Block) (bool, error) {
	if !w.reachable(m) || w.links[m.Dir] != m.link {
		return false, nil
	}
	for source := range w.config.Plan.Sources(block) {
		next := source.Lo
		for _, location := range w.scheduler.Locate(source, 1000) {
			if location.Lo > next {
				break
			}
			next = location.Hi
			if location.Collected && !w.hasStore || slices.ContainsFunc(w.machines, func(peer *machine) bool {
				return slices.Contains(location.Addresses, peer.Address) && w.reachable(peer) && w.read(peer, location.Range)
			}) {
				continue
			} else if !location.Collected {
				return false, nil
			} else if fetched, err := w.readStore(block); !fetched {
				return false, err
			}
		}
		if next < source.Hi {
			return false, fmt.Errorf("nobody holds rank %d", next)
		}
	}
	return true, nil
}
