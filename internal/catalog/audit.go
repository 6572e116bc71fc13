package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
)

func (c *Catalog) fault(name, problem string) shard.Fault {
	return shard.Fault{Place: c.place.String(), File: name, Problem: problem}
}

func (c *Catalog) awaitingRepair() shard.Fault {
	fault := c.fault(SummaryName, "it lacks ranges that a repair has yet to compute again")
	fault.Passing = true
	return fault
}

// note keeps the first fault of each file, or the graver, and returns any other error.
func (c *Catalog) note(err error) error {
	fault, isFault := errors.AsType[shard.Fault](err)
	if !isFault {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.faults, func(known shard.Fault) bool { return known.File == fault.File }); i < 0 {
		c.faults = append(c.faults, fault)
	} else if c.faults[i].Passing && !fault.Passing {
		c.faults[i] = fault
	}
	return nil
}

// notePassing is note for damage that any writer makes up for.
func (c *Catalog) notePassing(err error) error {
	if fault, isFault := errors.AsType[shard.Fault](err); isFault {
		fault.Passing = true
		err = fault
	}
	return c.note(err)
}

// Faults returns what has been found wrong with the files, in order of name.
func (c *Catalog) Faults() []shard.Fault {
	lost := len(c.Lost())
	c.mu.RLock()
	defer c.mu.RUnlock()
	faults := slices.SortedFunc(slices.Values(c.faults), func(a, b shard.Fault) int { return strings.Compare(a.File, b.File) })
	if len(faults) == 0 && (lost > 0 || c.unread != nil && c.summary.Lost > 0) {
		return []shard.Fault{c.awaitingRepair()}
	}
	return faults
}

// Damage returns the faults that only a repair can mend.
func (c *Catalog) Damage() error {
	var grave []error
	for _, fault := range c.Faults() {
		if !fault.Passing {
			grave = append(grave, fault)
		}
	}
	return errors.Join(grave...)
}

// CheckFiles makes a fault of each shard in use that is missing, or has another size.
func (c *Catalog) CheckFiles(ctx context.Context) error {
	used := c.inUse()
	sizes, err := list(ctx, c.place)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(filesAtOnce)
	for name, s := range used {
		size, isListed := sizes[name]
		switch {
		case shard.IsOpenName(name): // a writer may seal it at any time
		case size > s.Bytes && !s.Unsealed:
			_ = c.note(c.fault(name, "the file is longer than the index says")) // it is damage
		case !isListed || size < s.Bytes: // a listing may be behind, and a web server has none
			group.Go(func() error {
				_, err := s.Reader(ctx).ReadAt(make([]byte, 1), s.Bytes-1)
				return c.note(err)
			})
		}
	}
	return group.Wait()
}

// KeepAudited makes Find answer from what Audit has fetched, for as long as a cache has it.
// It is called before the Catalog is shared.
func (c *Catalog) KeepAudited(cache *shard.Cache) { c.audited = cache }

// Audit reads whole the shards that hold some ranks, and decodes their segments. It makes
// faults of their damage, and returns the ranks whose segments are sound. passed is told
// of the bytes of each, from any goroutine.
func (c *Catalog) Audit(ctx context.Context, threads int, passed func(bytes uint64), ranks ...lattice.Range) (*lattice.RangeSet, error) {
	var mu sync.Mutex
	sound := new(lattice.RangeSet)
	add := func(s *segment.Segment) {
		passed(s.Bytes)
		if c.audited != nil {
			_, _ = c.audited.Add(ctx, s) // one that does not fit is fetched again
		}
		mu.Lock()
		defer mu.Unlock()
		sound.Add(s.Range)
	}
	if c.IsRemote() {
		threads = max(threads, filesAtOnce/2)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(threads)
	for s, segments := range c.byShard(ranks) {
		group.Go(func() error { return c.note(s.Check(ctx, segments, add)) })
	}
	return sound, group.Wait()
}

// Unused returns the shards and indexes that neither an answer nor a resumed search could
// come from. Beside a writer, that cannot be known.
func (c *Catalog) Unused() (unused []place.File) {
	if c.writer.State != NoWriter || c.manifest != nil || c.IsWorkers() {
		return nil
	}
	used := c.inUse()
	for _, name := range slices.Sorted(maps.Keys(c.listed)) {
		unusedShard := shard.IsSealedName(name) && used[name] == nil && !c.spared[name]
		oldIndex := indexName.MatchString(name) && c.summary.Index != nil && c.summary.Index.Name != name
		if unusedShard || oldIndex {
			unused = append(unused, place.File{Name: name, Size: c.listed[name]})
		}
	}
	return unused
}
