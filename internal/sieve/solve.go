package sieve

import (
	"context"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// Segment computes the segment of a block. progress, which may be nil, is told
// now and then how many of the block's positions are done.
func (s *Kernel) Segment(ctx context.Context, block lattice.Block, finder segment.Finder, producer string, progress func(done uint64)) (*segment.Segment, error) {
	ranks, tiles := s.box.BlockRanks(block), 0
	s.builder.Reset()
	err := s.Block(block, finder, func(base uint64, offsets []uint32) error {
		s.builder.Add(base, offsets)
		if tiles++; tiles%256 != 1 {
			return nil
		}
		if progress != nil {
			progress(base - ranks.Lo)
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	return s.builder.Finish(ranks, producer)
}

// Solve computes the whole box in memory, one block after another.
func (s *Kernel) Solve(ctx context.Context, blockSize uint64) (segment.List, error) {
	var list segment.List
	for block := range lattice.NewPlan(s.box, blockSize).BlocksIn(s.box.Ranks()) {
		solved, err := s.Segment(ctx, block, list, "", nil)
		if err != nil {
			return nil, err
		}
		list = append(list, solved)
	}
	return list, nil
}
