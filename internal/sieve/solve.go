package sieve

import (
	"context"
	"slices"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
)

// carried names the block whose shadow a kernel still holds, and what it found
// there. The next run of slices can start from that shadow, where it would
// otherwise read every slice before it. On a thin board that is the whole database.
type carried struct {
	block lattice.Block
	found segment.Info
}

// leadsTo reports whether the shadow serves a block. What was found must be what
// is stored, so that a block stays a function of stored results.
func (c carried) leadsTo(ctx context.Context, next lattice.Block, finder segment.Finder) bool {
	follows := next.First == c.block.Last+1 && slices.Equal(next.Head, c.block.Head) || next.Ranks.Lo == c.found.Hi
	if c.found.Len() == 0 || !follows {
		return false
	}
	stored, err := finder.Find(ctx, c.found.Lo)
	if err != nil {
		return false
	} else if stored.Range == c.found.Range {
		return stored.Agrees(c.found)
	}
	// It was stored under another plan.
	read := segment.Info{Range: c.found.Range}
	err = segment.NewCursor(ctx, finder, isa.Best()).Each(read.Range, func(ranks []uint64) error {
		read.Count, read.Digest = read.Count+uint64(len(ranks)), read.Digest+segment.Digest(ranks)
		return nil
	})
	return err == nil && read.Agrees(c.found)
}

// Segment computes the segment of a block. progress, which may be nil, is told
// now and then how many of the block's positions are done.
func (s *Kernel) Segment(ctx context.Context, block lattice.Block, finder segment.Finder, producer string, progress func(done uint64)) (*segment.Segment, error) {
	if progress == nil {
		progress = func(uint64) {}
	}
	carry, compute := s.carried.leadsTo(ctx, block, finder), s.tiled
	if s.chainPlan != nil && len(block.Head) == 0 {
		if s.conveyor == nil {
			s.conveyor = newLanes(s)
		}
		compute = s.conveyor.segment
	}
	s.carried = carried{}
	solved, err := compute(ctx, block, carry, finder, producer, progress)
	if err == nil && s.keepsShadow(block) {
		s.carried = carried{lattice.Block{Head: slices.Clone(block.Head), Last: block.Last}, solved.Info}
	}
	return solved, err
}

func newLanes(s *Kernel) *conveyor {
	if s.box.HasRows() {
		return newChain(s)
	}
	return newWave(s)
}

// tiled is Segment for any block, a tile at a time.
func (s *Kernel) tiled(ctx context.Context, block lattice.Block, carry bool, finder segment.Finder, producer string, progress func(uint64)) (*segment.Segment, error) {
	ranks, tiles := s.box.BlockRanks(block), 0
	s.builder.Reset()
	err := s.block(ctx, block, carry, finder, func(base uint64, offsets []uint32) error {
		s.builder.Add(base, offsets)
		if tiles++; tiles%64 != 1 {
			return nil
		}
		progress(base - ranks.Lo)
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	return s.builder.Finish(ranks, producer)
}
