package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// filesAtOnce are read side by side.
const filesAtOnce = 32

// A shardReader lists a shard that the index lacks.
type shardReader func(ctx context.Context, name string) (shard.Listing, error)

// listShard is the shardReader of one who changes nothing.
func (c *Catalog) listShard(ctx context.Context, name string) (shard.Listing, error) {
	// No footer is trusted beside a manifest, since an older chomp may have written since.
	if shard.IsSealedName(name) && c.manifest == nil {
		listing, err := c.files.Shard(name, c.listed[name], 0).List(ctx)
		if !errors.Is(err, shard.ErrNoFooter) || c.IsRemote() {
			return listing, err
		}
	}
	return c.files.Walk(name)
}

// canRead passes over the open shards of a live writer, since bbolt reuses their pages.
func (c *Catalog) canRead(name string) bool {
	return shard.IsSealedName(name) || shard.IsOpenName(name) && c.writer.State != Writes && !c.IsRemote()
}

// readShards lists the shards that are not in use. One that cannot be read was never
// counted on, so it is no fault.
func (c *Catalog) readShards(ctx context.Context, read shardReader) ([]shard.Listing, error) {
	used := c.inUse()
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(c.listed)), func(name string) bool {
		return !c.canRead(name) || used[name] != nil || c.log.retired[name]
	})
	listings := make([]shard.Listing, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(filesAtOnce)
	if !c.IsRemote() {
		group.SetLimit(runtime.GOMAXPROCS(0)) // each may hold a segment in memory
	}
	for i, name := range names {
		group.Go(func() (err error) {
			listings[i], err = read(ctx, name)
			if errors.Is(err, failure.ErrDamaged) {
				return nil
			}
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(listings, func(l shard.Listing) bool { return l.Shard == nil }), err
}

// gather takes in the shards that the index lacks, and returns those of this search.
func (c *Catalog) gather(ctx context.Context, read shardReader) (own []shard.Listing, err error) {
	listings, err := c.readShards(ctx, read)
	if err != nil {
		return nil, err
	}
	var candidates []*shard.Entry
	for _, listing := range listings {
		if c.identity.owns(listing.Label) {
			own = append(own, listing)
			candidates = append(candidates, listing.Entries...)
		} else {
			c.spared[listing.Shard.Name] = true
		}
	}
	if err := c.judgeListedShards(own); err != nil {
		return nil, err
	}
	end, err := c.widenFor(own, candidates)
	if err != nil {
		return nil, err
	}
	isVoid := func(e *shard.Entry) bool { return e.Hi > end || !c.log.counts(e) || c.contradictsManifest(e) }
	candidates = slices.DeleteFunc(candidates, isVoid)
	overlapsOne := func(e *shard.Entry) bool { return c.Count(e.Range) > 0 }
	for _, e := range widestCover(slices.DeleteFunc(slices.Clone(candidates), overlapsOne)) {
		c.Add(e)
	}
	for _, e := range candidates {
		if err := c.Compare(ctx, e.Info, e); err != nil && !errors.Is(err, failure.ErrDamaged) {
			return nil, err
		}
	}
	return own, nil
}

// widenFor finds a widening that the records lack, and returns the end of the ranks.
func (c *Catalog) widenFor(listings []shard.Listing, entries []*shard.Entry) (end uint64, err error) {
	box, err := lattice.NewBox(c.identity.Board)
	if err != nil {
		return 0, failure.Damaged("%s records an impossible board: %v", c.Address(), err.Error())
	}
	if !slices.ContainsFunc(entries, func(e *shard.Entry) bool { return e.Hi > box.Ranks().Hi }) {
		return box.Ranks().Hi, nil
	}
	c.identity.Board = lattice.Wider(c.identity.Board, c.log.claim.Board)
	for _, listing := range listings {
		c.spared[listing.Shard.Name] = true // a widening could use it
		if c.manifest != nil || c.IsWorkers() {
			c.identity.Board = lattice.Wider(c.identity.Board, listing.Label.Board)
		}
	}
	return c.widenFor(nil, nil)
}

// widestCover picks the disjoint entries that cover the most ranks. Retries under other
// block sizes overlap, and taking them as they come could leave a hole in a whole box.
func widestCover(entries []*shard.Entry) (chosen []*shard.Entry) {
	slices.SortStableFunc(entries, func(a, b *shard.Entry) int { return cmp.Compare(a.Hi, b.Hi) })
	before := func(i int) int { return sort.Search(i, func(j int) bool { return entries[j].Hi > entries[i].Lo }) }
	best := make([]uint64, len(entries)+1) // among the first so many
	for i, e := range entries {
		best[i+1] = max(best[i], best[before(i)]+e.Len())
	}
	for n := len(entries); n > 0; {
		if best[n] == best[n-1] {
			n--
		} else {
			chosen = append(chosen, entries[n-1])
			n = before(n - 1)
		}
	}
	return chosen
}

// identifyByShards takes the search that most shards belong to, at its widest.
func (c *Catalog) identifyByShards(ctx context.Context) error {
	listings, err := c.readShards(ctx, c.listShard)
	if err != nil {
		return err
	}
	bySearch := map[string][]shard.Label{}
	for _, listing := range listings {
		bySearch[listing.Label.Search] = append(bySearch[listing.Label.Search], listing.Label)
	}
	ranked := slices.SortedFunc(maps.Values(bySearch), func(a, b []shard.Label) int { return len(b) - len(a) })
	switch {
	case len(ranked) == 0:
		return errors.Join(c.Damage(), failure.Damaged("%s has no readable shard to go by: solve again in a new directory", c.Address()))
	case len(ranked) > 1 && len(ranked[0]) == len(ranked[1]):
		return failure.Damaged("%s has lost its records, and has as many shards of search %s as of search %s: move one search's shards away",
			c.Address(), ranked[0][0].Search, ranked[1][0].Search)
	}
	for _, label := range ranked[0] {
		c.identity = c.identity.With(Identity{Label: label})
	}
	return nil
}

// ErrDisagree marks two results that give a rank different outcomes.
var ErrDisagree = failure.Damaged("disagree")

// Compare holds a segment against those in use that it overlaps. If they differ, that
// becomes the database's dispute.
func (c *Catalog) Compare(ctx context.Context, info segment.Info, other segment.Finder) error {
	for kept := range c.Entries(info.Range) {
		agree := kept.Agrees(info)
		shared := lattice.Range{Lo: max(info.Lo, kept.Lo), Hi: min(info.Hi, kept.Hi)}
		if kept.Range != info.Range {
			ours, ourErr := segment.Cut(ctx, kept, shared, "")
			theirs, theirErr := segment.Cut(ctx, other, shared, "")
			if err := errors.Join(ourErr, theirErr); err != nil {
				return err
			}
			agree = ours.Agrees(theirs.Info)
		}
		if !agree {
			const cause = "one of the two machines miscomputes"
			err := fmt.Errorf("workers %q and %q %w on ranks %v; %s", kept.Producer, info.Producer, ErrDisagree, shared, cause)
			c.Doubt(err.Error())
			return err
		}
	}
	return nil
}

// Doubt records a dispute, unless there is one. It does no I/O.
func (c *Catalog) Doubt(why string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dispute = cmp.Or(c.dispute, why)
}
