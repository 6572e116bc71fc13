package check

import (
	"context"
	"errors"
	"sync"

	"github.com/chomp-cluster/chomp/internal/compute"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// An attempt is a record, and what computing its range again gave.
type attempt struct {
	record segment.Info
	fresh  *segment.Segment
	err    error
}

// round computes the pending segments, each once its sources are settled. It ends
// early if one overturns stored results, and then says that there is more to do.
func (m *mender) round(ctx context.Context) (again bool, err error) {
	pending := m.pending()
	m.abandoned = nil
	if len(pending) == 0 {
		return false, nil
	}
	q := newQueue(m.box, pending)
	m.note("computing %s again", notation.Plural(uint64(len(pending)), "segment"))
	advance, stopMeter := m.meter("repair", q.ranks)
	defer stopMeter()

	// One task more for each thread keeps it busy while results are committed.
	room := 2 * m.Threads
	attempts := make(chan attempt, room)
	computing, abandon := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	stop := func() {
		abandon()
		tasks.Wait()
	}
	defer stop()
	for out := 0; out > 0 || len(q.ready) > 0; {
		for ; out < room && len(q.ready) > 0; out++ {
			record := q.take()
			tasks.Go(func() {
				fresh, err := m.pool.Compute(computing, compute.Job{Ranks: record.Range, Sources: m.sources(), Producer: Producer})
				attempts <- attempt{record, fresh, err}
			})
		}
		group := []attempt{<-attempts}
		for len(attempts) > 0 {
			group = append(group, <-attempts)
		}
		out -= len(group)
		overturning, err := m.settle(group)
		if err != nil {
			return false, err
		} else if overturning != nil {
			stop() // what is in flight may have been computed from its dependants
			return true, m.overturn(*overturning)
		}
		for _, a := range group {
			advance(a.record.Len())
			q.finish(a.record.Range)
		}
	}
	return false, nil
}

// sources takes what is lost for not solved: a segment waits for those that can be computed.
func (m *mender) sources() segment.Finder {
	return segment.FinderFunc(func(ctx context.Context, rank uint64) (*segment.Segment, error) {
		if e, held := m.db.At(rank); held {
			return e.Find(ctx, rank)
		}
		return nil, failure.ErrNotSolved
	})
}

// settle stores the segments that change nothing else, and returns an attempt that does,
// if there are any.
func (m *mender) settle(group []attempt) (overturning *attempt, err error) {
	m.db.NoteRuns(m.stopwatch.Run(0)) // a repair that computes nothing is no run to cite
	for _, a := range group {
		_, stored := m.doubted[a.record.Range]
		lacksSources := errors.Is(a.err, failure.ErrNotSolved)
		switch {
		case lacksSources && !stored:
			m.abandoned = append(m.abandoned, a.record.Range)
		case lacksSources && !m.disputed:
			m.result.Skipped++
		case a.err != nil && !lacksSources:
			err = errors.Join(err, a.err)
			continue
		case lacksSources || !a.fresh.Agrees(a.record) && (stored || m.isRelied(a.record)):
			overturning = &a
			continue
		default:
			err = errors.Join(err, m.db.Put(a.fresh))
			m.result.Computed++
			if !a.fresh.Agrees(a.record) {
				m.result.Changed++
			}
		}
		delete(m.doubted, a.record.Range)
	}
	return overturning, err
}

// isRelied reports whether anything may rest on a lost segment: others here, or workers'
// copies if it has not been withdrawn.
func (m *mender) isRelied(lost segment.Info) bool {
	return !m.db.IsWithdrawn(lost.Range) || len(m.dependants(lost.Range)) > 0
}
