package segment

import (
	"sort"

	"github.com/chomp-cluster/chomp/internal/failure"
)

// A List is a Finder over segments in memory, in rank order.
type List []*Segment

// Find implements Finder.
func (l List) Find(rank uint64) (*Segment, error) {
	i := sort.Search(len(l), func(i int) bool { return l[i].Hi > rank })
	if i == len(l) || l[i].Lo > rank {
		return nil, failure.NotSolved("no segment holds rank %d", rank)
	}
	return l[i], nil
}

// FinderFunc makes a function a Finder.
type FinderFunc func(rank uint64) (*Segment, error)

// Find implements Finder.
func (f FinderFunc) Find(rank uint64) (*Segment, error) { return f(rank) }
