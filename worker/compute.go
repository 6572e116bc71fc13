package worker

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/chomp-cluster/chomp/internal/compute"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

var errDraining = errors.New("the worker is draining")

// A result is a computed lease on its way to disk.
type result struct {
	lease    *lease
	segments []*segment.Segment
}

// work takes a lease from its sources to the saver.
func (s *session) work(l *lease) {
	segments, err := s.compute(l)
	switch damaged := errors.Is(err, failure.ErrDamaged); {
	case err == nil:
		s.reports.advance(l, pb.LeaseReport_STAGE_SAVING)
		s.results <- result{l, segments}
	case errors.Is(err, errDraining):
		s.reports.advance(l, pb.LeaseReport_STAGE_RETURNED)
	case damaged && s.Database != nil: // the database itself is damaged
		s.giveUp(err)
		s.reports.advance(l, pb.LeaseReport_STAGE_RETURNED)
	case damaged:
		s.discardDamagedSources(l)
		fallthrough
	default:
		s.reports.fail(l, err)
	}
}

// compute sieves a block, and cuts out the lease's outputs.
func (s *session) compute(l *lease) (segments []*segment.Segment, err error) {
	if !s.box.HasBlock(l.block) {
		return nil, fmt.Errorf("it is not a block of %v", s.box.Board)
	}
	elsewhere := s.Database
	if elsewhere == nil {
		elsewhere = &s.sources
		s.sources.prefetch(s.accepting, l.block)
	}
	// With every core computing, the saver and the link would have to wait for Go to
	// preempt a thread, were it not to yield.
	whole, err := s.pool.Compute(s.computing, compute.Job{
		Ranks: s.box.BlockRanks(l.block), Sources: segment.Or(s.folder, elsewhere), Producer: s.name,
		Begin: func() error {
			if s.accepting.Err() != nil {
				return errDraining
			}
			s.reports.advance(l, pb.LeaseReport_STAGE_RUNNING)
			runtime.Gosched()
			return nil
		},
		Progress: func(done uint64) {
			l.positions.Store(done)
			runtime.Gosched()
		},
	})
	if err != nil {
		return nil, err
	}
	for _, output := range l.outputs {
		part, err := segment.Cut(s.computing, whole, output, s.name)
		if err != nil {
			return nil, err
		}
		segments = append(segments, part)
	}
	return segments, nil
}

func (s *session) discardDamagedSources(l *lease) {
	s.cache.disk.Clear() // the damage may as well be there
	var checked lattice.Range
	for source := range s.box.Sources(l.block) {
		for held := range s.folder.Entries(source) {
			if held.Range == checked {
				continue
			}
			checked = held.Range
			if _, err := held.Load(s.computing); errors.Is(err, failure.ErrDamaged) {
				s.discard(held.Range, err)
			}
		}
	}
}

// saveResults commits results in groups, off the compute threads.
func (s *session) saveResults() {
	for first := range s.results {
		s.save(first)
	}
}

func (s *session) save(first result) {
	group, segments := []result{first}, first.segments
	for len(s.results) > 0 {
		next := <-s.results
		group, segments = append(group, next), append(segments, next.segments...)
	}
	err := s.folder.Put(segments...)
	if err != nil {
		s.giveUp(err)
	}
	for _, r := range group {
		if err != nil {
			s.reports.advance(r.lease, pb.LeaseReport_STAGE_RETURNED) // the block is not to blame
		} else {
			s.reports.advance(r.lease, pb.LeaseReport_STAGE_DONE, r.segments...)
		}
	}
	s.sealer.wake.raise()
}
