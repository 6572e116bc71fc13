// Package catalog knows what a database holds. A database is one flat folder of sealed
// shards, which never change; a log of what its writers have decided; an index, which
// those two can rebuild; and a summary that names the index. Open and Inspect read one,
// and Claim writes one. docs/format.md gives the layout and the invariants.
package catalog

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// A Catalog says which shard has each solved range. It is safe for concurrent use.
//
// One from Open may read its index a page at a time, so only the methods that take a
// context see all of it.
type Catalog struct {
	home
	files   *shard.Files
	listed  map[string]int64 // the files' sizes when it was opened; nil on a web server
	audited *shard.Cache     // may be nil

	mu       sync.RWMutex
	identity Identity
	dispute  string
	runs     []Run
	summary  summary
	log      journal
	holders  Holders
	faults   []shard.Fault
	unread   *index // nil once all of it is in entries
	entries  lattice.RangeMap[*shard.Entry]
	covered  lattice.RangeSet // by entries
	changed  bool             // entries are not those of the summary's index

	writer   Writing
	workerID string
	manifest *manifest       // of format 1, until it is upgraded
	spared   map[string]bool // files that are not in use, and yet not to be deleted
}

// Address returns that of the place where the shards are.
func (c *Catalog) Address() string { return c.placeAsNamed }

// Store returns the store's address, if the directory that was opened only names one.
func (c *Catalog) Store() string { return c.pointer.Store }

// IsRemote reports whether each look-up may be a request.
func (c *Catalog) IsRemote() bool { return place.IsRemote(c.place.String()) }

// Identity returns which search this is, and of what board.
func (c *Catalog) Identity() Identity {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.identity
}

// Dispute says why any answer may be wrong, or is "".
func (c *Catalog) Dispute() string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.dispute
}

// Runs returns how the database was made.
func (c *Catalog) Runs() []Run {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.runs
}

// Holders returns what only workers have.
func (c *Catalog) Holders() Holders { return c.holders }

// Writing says whether a writer was alive when the database was opened.
func (c *Catalog) Writing() Writing { return c.writer }

// Unpublished reports whether there are results that the summary does not lead to.
func (c *Catalog) Unpublished() bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.manifest == nil && c.unread == nil && (c.changed || c.summary.Copying)
}

// Find implements segment.Finder.
func (c *Catalog) Find(ctx context.Context, rank uint64) (found *segment.Segment, err error) {
	if e, held := c.At(rank); held && e.Opened() != nil {
		return e.Opened(), nil
	}
	if c.audited != nil {
		if kept := c.audited.At(rank); kept != nil {
			return kept, nil
		}
	}
	err = c.renewing(ctx, func() error {
		if err := c.readPages(ctx, lattice.Range{Lo: rank, Hi: rank + 1}); err != nil {
			return err
		}
		e, held := c.At(rank)
		if !held {
			return c.whyAbsent(rank)
		}
		found, err = e.Find(ctx, rank)
		return err
	})
	return found, err
}

func (c *Catalog) whyAbsent(rank uint64) error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if lost, isLost := c.log.lost.At(rank); isLost {
		return cmp.Or(lost.fault, c.awaitingRepair())
	}
	switch {
	case c.unread != nil && rank < c.summary.SolvedTo:
		return c.fault(c.summary.Index.Name, "it lacks ranks that the summary calls solved")
	case c.unread != nil && c.summary.Lost > 0:
		return c.awaitingRepair()
	case c.holders.have(rank):
		return failure.NotSolved("that part of the search is only on its workers, where a running coordinator can read it")
	}
	return failure.NotSolved("the search has not reached it yet")
}

// Segments yields, in order, the solved ranges that overlap r. An error comes last.
func (c *Catalog) Segments(ctx context.Context, r lattice.Range) iter.Seq2[segment.Info, error] {
	return func(yield func(segment.Info, error) bool) {
		if err := c.renewing(ctx, func() error { return c.readPages(ctx, r) }); err != nil {
			yield(segment.Info{}, err)
			return
		}
		c.Entries(r)(func(e *shard.Entry) bool { return yield(e.Info, nil) })
	}
}

// SolvedTo returns the first rank that is not solved.
func (c *Catalog) SolvedTo() uint64 {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.unread != nil {
		return c.summary.SolvedTo
	}
	return c.covered.Gaps(lattice.AllRanks)[0].Lo
}

// Totals returns the sums over all that is solved.
func (c *Catalog) Totals() Totals {
	c.mu.RLock()
	published, current := c.summary.Totals, c.unread != nil
	c.mu.RUnlock()
	if current {
		return published
	}
	return totalsOf(c.Entries(lattice.AllRanks))
}

// At returns the entry that holds a rank.
func (c *Catalog) At(rank uint64) (*shard.Entry, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.entries.At(rank)
}

// Entries yields, in order, those that overlap r. It holds no lock while the caller works.
func (c *Catalog) Entries(r lattice.Range) iter.Seq[*shard.Entry] {
	return lattice.InPages(r, c.mu.RLocker(), c.entries.Overlapping, func(e *shard.Entry) (*shard.Entry, uint64) { return e, e.Hi })
}

// Has reports whether this very segment is here.
func (c *Catalog) Has(info segment.Info) bool {
	e, found := c.At(info.Lo)
	return found && e.Agrees(info)
}

// Gaps returns the parts of r that are not here.
func (c *Catalog) Gaps(r lattice.Range) []lattice.Range {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.covered.Gaps(r)
}

// Count returns how many ranks of r are here.
func (c *Catalog) Count(r lattice.Range) uint64 {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.covered.Count(r)
}

// A Lost segment was solved once, and has yet to be computed again.
type Lost struct {
	segment.Info
	// Doubtful means that it was withdrawn, so that it may well come out different.
	Doubtful bool
	fault    shard.Fault // its cause, if that is still there
}

// Lost returns those segments, in order.
func (c *Catalog) Lost() (all []Lost) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for lost := range c.log.lost.Overlapping(lattice.AllRanks) {
		if c.covered.Count(lost.Range) == 0 {
			all = append(all, lost)
		}
	}
	return all
}

// IsWithdrawn reports whether the segment of a range was withdrawn when it was last lost.
func (c *Catalog) IsWithdrawn(r lattice.Range) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	lost, _ := c.log.lost.Get(r)
	return lost.Doubtful
}

// Add puts an entry in use, unless it overlaps one that is. It does no I/O.
func (c *Catalog) Add(e *shard.Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changed = c.add(e) || c.changed
}

// add is Add for a caller that holds mu.
func (c *Catalog) add(e *shard.Entry) (added bool) {
	if c.covered.Count(e.Range) > 0 {
		return false
	}
	c.entries.Set(e.Range, e)
	c.covered.Add(e.Range)
	return true
}

// remove takes out the entries that overlap r. The caller holds mu.
func (c *Catalog) remove(r lattice.Range) {
	for _, e := range slices.Collect(c.entries.Overlapping(r)) {
		c.entries.Delete(e.Range)
		c.covered.Remove(e.Range)
		c.changed = true
	}
}

// reseat moves the entries of a shard to its sealed form, and returns the ranges that this lacks.
func (c *Catalog) reseat(before []*shard.Entry, sealed shard.Listing) (gone []lattice.Range) {
	byRange := map[lattice.Range]*shard.Entry{}
	for _, e := range sealed.Entries {
		byRange[e.Range] = e
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, old := range before {
		if current, _ := c.entries.Get(old.Range); current != old {
			continue
		}
		c.remove(old.Range)
		if e := byRange[old.Range]; e != nil {
			c.add(e)
		} else {
			gone = append(gone, old.Range)
		}
	}
	return gone
}

// byShard returns the segments in use among some ranges, which are in order, shard by shard.
func (c *Catalog) byShard(ranges []lattice.Range) map[*shard.Shard][]shard.Located {
	grouped := map[*shard.Shard][]shard.Located{}
	var last *shard.Entry
	for _, r := range ranges {
		for e := range c.Entries(r) {
			if e != last {
				grouped[e.Shard] = append(grouped[e.Shard], e.Located)
			}
			last = e
		}
	}
	return grouped
}

// Covered returns, in order, the ranges that are here.
func (c *Catalog) Covered() []lattice.Range {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(c.covered.Within(lattice.AllRanks))
}

// LacksRecords reports whether nothing says how much had been solved.
func (c *Catalog) LacksRecords() bool {
	return c.summary.Search == "" && c.manifest == nil && !c.IsWorkers()
}

// inUse returns the shards that answers come from, by name.
func (c *Catalog) inUse() map[string]*shard.Shard {
	used := map[string]*shard.Shard{}
	for e := range c.Entries(lattice.AllRanks) {
		used[e.Shard.Name] = e.Shard
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.unread != nil {
		for _, s := range c.unread.root.Shards {
			used[s.Name] = s
		}
	}
	return used
}
