package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/chomp-cluster/chomp/internal/check/rulecheck"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// notReproduced is the breach that a second computation finds.
const notReproduced rulecheck.Breach = -1

var breachWords = map[rulecheck.Breach]string{
	rulecheck.FalseP:     "stored as P with a move to a P-position",
	rulecheck.FalseN:     "stored as N with no move to a P-position",
	rulecheck.Asymmetric: "stored with another outcome than the transpose",
	notReproduced:        "with another outcome when computed again",
}

// mostSuspects is the most ranks that a repair command lists.
const mostSuspects = 16

type findingKey struct {
	lo     uint64 // of the segment
	breach rulecheck.Breach
}

// A finding is the breaches of one kind in one segment. There may be billions, so
// only the first is kept.
type finding struct {
	*shard.Entry
	breach       rulecheck.Breach
	count, first uint64
}

// recorder returns a Report for one goroutine.
func (c *checker) recorder() rulecheck.Report {
	in := new(shard.Entry)
	return func(breach rulecheck.Breach, rank uint64) {
		if rank < in.Lo || rank >= in.Hi {
			in = c.entryAt(rank)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		key := findingKey{in.Lo, breach}
		if c.findings[key] == nil {
			c.findings[key] = &finding{Entry: in, breach: breach, first: rank}
		}
		f := c.findings[key]
		f.count, f.first = f.count+1, min(f.first, rank)
	}
}

// entryAt makes one up for results that are in no database yet.
func (c *checker) entryAt(rank uint64) *shard.Entry {
	if c.db == nil {
		return &shard.Entry{Located: shard.Located{Info: segment.Info{Range: lattice.AllRanks}}}
	}
	e, _ := c.db.At(rank) // only stored ranks are checked
	return e
}

func (c *checker) sortedFindings() []*finding {
	return slices.SortedFunc(maps.Values(c.findings), func(a, b *finding) int {
		return cmp.Or(cmp.Compare(a.Lo, b.Lo), cmp.Compare(a.breach, b.breach))
	})
}

func (c *checker) reportFindings() {
	for _, f := range c.sortedFindings() {
		first := "the empty board"
		if f.first > 0 {
			first = notation.Format(c.box.Unrank(f.first))
		}
		c.report.addFault(f.Shard.Name, fmt.Sprintf("segment %v by %q has %s %s, such as %s",
			f.Range, f.Producer, notation.Plural(f.count, "position"), breachWords[f.breach], first))
	}
}

// suspects returns a rank in each segment where wrong answers begin: the rest
// depend on those, and a repair finds them by itself. located is false if there are
// wrong answers whose beginning is not known.
func (c *checker) suspects() (ranks []uint64, located bool) {
	if len(c.findings) > 0 && !c.checkedEveryAnswer() {
		return nil, false
	}
	var origins []lattice.Range
	for _, f := range c.sortedFindings() {
		follows := func(origin lattice.Range) bool { return origin == f.Range || c.box.Reaches(f.Range, origin) }
		if f.breach == rulecheck.Asymmetric || slices.ContainsFunc(origins, follows) {
			continue
		} else if len(origins) == mostSuspects {
			return nil, false
		}
		origins, ranks = append(origins, f.Range), append(ranks, f.first)
	}
	return ranks, len(ranks) > 0 || len(c.findings) == 0
}
