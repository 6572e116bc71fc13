package shard

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// A Cache is dropped one file at a time, so it has several.
const (
	cacheFiles       = 16
	largestCacheFile = 1 << 30
)

// A Cache keeps fetched segments on disk, up to a number of bytes, and drops the oldest.
// Its files have no names and are never synced: they end with the process, and a
// machine with memory to spare may never write them. It is safe for concurrent use.
type Cache struct {
	dir   string
	limit uint64

	writing sync.Mutex
	files   []*cacheFile // the oldest first
	used    uint64

	mu     sync.RWMutex
	byRank lattice.RangeMap[*segment.Segment]
}

type cacheFile struct {
	*file
	size     uint64
	segments []*segment.Segment
}

// NewCache returns an empty Cache in a directory.
func NewCache(dir string, limit uint64) *Cache { return &Cache{dir: dir, limit: limit} }

// Limit returns the most bytes that it keeps.
func (c *Cache) Limit() uint64 { return c.limit }

// At returns the segment that holds a rank, or nil.
func (c *Cache) At(rank uint64) *segment.Segment {
	c.mu.RLock()
	defer c.mu.RUnlock()
	found, _ := c.byRank.At(rank)
	return found
}

// Add keeps a segment that is in memory, and returns its copy on disk.
func (c *Cache) Add(ctx context.Context, s *segment.Segment) (*segment.Segment, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	fileBytes := min(c.limit/cacheFiles, largestCacheFile)
	if s.Bytes > c.limit/2 {
		return nil, errors.New("the segment is too large for the cache")
	}
	for c.used+s.Bytes > c.limit {
		c.dropOldest()
	}
	if len(c.files) == 0 || c.files[len(c.files)-1].size >= fileBytes {
		if err := c.addFile(); err != nil {
			return nil, err
		}
	}
	f := c.files[len(c.files)-1]
	if _, err := f.handle.WriteAt(s.Encoded(), int64(f.size)); err != nil {
		return nil, err
	}
	kept, err := segment.Open(ctx, f.file, int64(f.size), s.Info)
	if err != nil {
		return nil, err
	}
	f.size, c.used, f.segments = f.size+s.Bytes, c.used+s.Bytes, append(f.segments, kept)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, old := range slices.Collect(c.byRank.Overlapping(s.Range)) {
		c.byRank.Delete(old.Range)
	}
	c.byRank.Set(s.Range, kept)
	return kept, nil
}

func (c *Cache) addFile() error {
	dir, err := place.Open(c.dir)
	if err != nil {
		return err
	}
	created, err := createFile(placeFile{dir, NewOpenName()})
	if err != nil {
		return err
	}
	c.files = append(c.files, &cacheFile{file: created})
	_ = os.Remove(created.String()) // or else the next writer does
	return nil
}

// dropOldest leaves the closing to the garbage collector, since a block may be reading it.
func (c *Cache) dropOldest() {
	old := c.files[0]
	c.files, c.used = slices.Delete(c.files, 0, 1), c.used-old.size
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range old.segments {
		if current, _ := c.byRank.Get(s.Range); current == s {
			c.byRank.Delete(s.Range)
		}
	}
}

// Clear forgets everything.
func (c *Cache) Clear() {
	c.writing.Lock()
	defer c.writing.Unlock()
	for len(c.files) > 0 {
		c.dropOldest()
	}
}
