// Package rangecache keeps the most recently used values of some ranges.
package rangecache

import (
	"container/list"
	"slices"
	"sync"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// cacheEntryBytes is what a cached value takes beside its own bytes.
const cacheEntryBytes = 400

// A Cache keeps the most recently used values of some ranges, up to a number of
// bytes. It is safe for concurrent use. The zero value keeps nothing.
type Cache[V any] struct {
	mu          sync.Mutex
	limit, used uint64
	byRange     lattice.RangeMap[*list.Element]
	byUse       list.List // of cached, the latest first
}

type cached[V any] struct {
	lattice.Range
	value V
	bytes uint64
}

// SetLimit sets the most bytes to keep.
func (c *Cache[V]) SetLimit(bytes uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limit = bytes
	c.trim()
}

// Add keeps a value of so many bytes, in place of any whose range it overlaps.
func (c *Cache[V]) Add(r lattice.Range, value V, bytes uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, old := range slices.Collect(c.byRange.Overlapping(r)) {
		c.remove(old)
	}
	c.byRange.Set(r, c.byUse.PushFront(cached[V]{r, value, bytes + cacheEntryBytes}))
	c.used += bytes + cacheEntryBytes
	c.trim()
}

// At returns the value of the range that holds a point, or the zero value.
func (c *Cache[V]) At(point uint64) (value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element, found := c.byRange.At(point)
	if !found {
		return value
	}
	c.byUse.MoveToFront(element)
	return element.Value.(cached[V]).value
}

func (c *Cache[V]) trim() {
	for c.used > c.limit {
		c.remove(c.byUse.Back())
	}
}

func (c *Cache[V]) remove(element *list.Element) {
	old := c.byUse.Remove(element).(cached[V])
	c.byRange.Delete(old.Range)
	c.used -= old.bytes
}
