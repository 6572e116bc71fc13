package query

import (
	"context"
	"iter"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// InMemory returns the Engine over some segments of a box.
func InMemory(box *lattice.Box, list segment.List) *Engine { return NewEngine(box, memory{list, box}) }

type memory struct {
	segment.List
	box *lattice.Box
}

func (m memory) infos(r lattice.Range) iter.Seq[segment.Info] {
	return func(yield func(segment.Info) bool) {
		for _, s := range m.List {
			if s.Overlaps(r) && !yield(s.Info) {
				return
			}
		}
	}
}

func (m memory) Segments(_ context.Context, r lattice.Range) iter.Seq2[segment.Info, error] {
	return Listed(m.infos(r))
}

func (m memory) SolvedTo() (end uint64) {
	for _, s := range m.List {
		if s.Lo == end {
			end = s.Hi
		}
	}
	return end
}

func (m memory) Progress(context.Context) (Progress, error) {
	var solved lattice.RangeSet
	for _, s := range m.List {
		solved.Add(s.Range)
	}
	return AtRest(m.box, m.box.Ranks().Hi, &solved), nil
}

func (memory) Health() Health { return Health{} }

func (memory) Dispute() string { return "" }

func (memory) Close() error { return nil }
