package segment

import (
	"container/list"
	"slices"
	"sync"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// cacheEntryBytes is what a cached segment takes beside its own bytes.
const cacheEntryBytes = 400

// A Cache keeps the most recently used segments, up to a number of bytes, and
// finds them by rank. It is safe for concurrent use. The zero value keeps nothing.
type Cache struct {
	mu          sync.Mutex
	limit, used uint64
	byRank      lattice.RangeMap[*list.Element]
	byUse       list.List // of *Segment, the latest first
}

// SetLimit sets the most bytes to keep.
func (c *Cache) SetLimit(bytes uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limit = bytes
	c.trim()
}

// Add keeps a segment, in place of any that it overlaps.
func (c *Cache) Add(s *Segment) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, old := range slices.Collect(c.byRank.Overlapping(s.Range)) {
		c.remove(old)
	}
	c.byRank.Set(s.Range, c.byUse.PushFront(s))
	c.used += s.Bytes + cacheEntryBytes
	c.trim()
}

// At returns the segment that holds a rank, or nil.
func (c *Cache) At(rank uint64) *Segment {
	c.mu.Lock()
	defer c.mu.Unlock()
	element, found := c.byRank.At(rank)
	if !found {
		return nil
	}
	c.byUse.MoveToFront(element)
	return element.Value.(*Segment)
}

func (c *Cache) trim() {
	for c.used > c.limit {
		c.remove(c.byUse.Back())
	}
}

func (c *Cache) remove(element *list.Element) {
	s := c.byUse.Remove(element).(*Segment)
	c.byRank.Delete(s.Range)
	c.used -= s.Bytes + cacheEntryBytes
}
