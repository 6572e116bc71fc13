package worker

import (
	"context"

	"github.com/chomp-cluster/chomp/internal/rangecache"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// A cache keeps what a worker has fetched: on disk, and in memory what the disk refuses.
type cache struct {
	disk   *shard.Cache
	memory rangecache.Cache[*segment.Segment]
}

// at returns the segment that holds a rank, or nil.
func (c *cache) at(rank uint64) *segment.Segment {
	if found := c.disk.At(rank); found != nil {
		return found
	}
	return c.memory.At(rank)
}

// add returns the copy to read from.
func (c *cache) add(ctx context.Context, s *segment.Segment) *segment.Segment {
	if kept, err := c.disk.Add(ctx, s); err == nil {
		return kept
	}
	c.memory.Add(s.Range, s, s.Bytes)
	return s
}

// clear also takes away the room in memory.
func (c *cache) clear() {
	c.disk.Clear()
	c.memory.SetLimit(0)
}
