package check

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chomp-cluster/chomp/internal/check/rulecheck"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/record"
)

// checkpointEvery bounds what a kill costs. A quicker check writes no file.
const checkpointEvery = 2 * time.Second

// A checkpoint holds the ranks in which a tier has found nothing wrong. Its file is
// named for the stored answers, so it serves a copy of them and no others.
type checkpoint struct {
	Observer
	tier    string
	earlier lattice.RangeSet // by other runs

	mu      sync.Mutex
	path    string // empty if none is kept
	passed  lattice.RangeSet
	savedAt time.Time
}

// A checkpointFile names itself, so that a renamed one never passes for a check.
type checkpointFile struct {
	Name   string          `json:"name"`
	Passed []lattice.Range `json:"passed"`
}

// resume returns a tier's checkpoint. The check of the files has just held every
// sound segment against its digest.
func (c *checker) resume(tier string) *checkpoint {
	p := &checkpoint{Observer: c.Observer, tier: tier, savedAt: time.Now()}
	c.checkpoints = append(c.checkpoints, p)
	if c.Checkpoints == "" {
		return p
	}
	answers := sha256.New()
	fmt.Fprintln(answers, c.box.Board)
	for e := range c.db.Entries(lattice.AllRanks) {
		fmt.Fprintln(answers, e.Range, e.Count, e.Digest, c.sound.Covers(e.Range))
	}
	p.path = filepath.Join(c.Checkpoints, fmt.Sprintf("%s-%.16x.checkpoint", tier, answers.Sum(nil)))
	place.RemoveTemporaries(c.Checkpoints, func(name string) bool { return name == filepath.Base(p.path) })
	text, err := os.ReadFile(p.path)
	if errors.Is(err, fs.ErrNotExist) {
		return p
	}
	var file checkpointFile
	if err == nil {
		err = record.Decode(text, &file)
	}
	if err == nil && file.Name != filepath.Base(p.path) {
		err = errors.New("it is that of another check")
	}
	if err != nil {
		c.note("starting over, since %s cannot be used: %v", p.path, err)
		return p
	}
	for _, r := range file.Passed {
		p.earlier.Add(r)
		p.passed.Add(r)
	}
	percent := 100 * float64(p.earlier.Len()) / float64(c.sound.Len())
	c.note("going on from %s, by which %.1f%% has passed; delete it to start over", p.path, percent)
	return p
}

func (p *checkpoint) add(r lattice.Range) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.passed.Add(r)
	if time.Since(p.savedAt) >= checkpointEvery {
		p.save()
	}
}

func (p *checkpoint) save() {
	if p.path == "" {
		return
	}
	passed := slices.Collect(p.passed.Within(lattice.AllRanks))
	err := os.MkdirAll(filepath.Dir(p.path), 0o700)
	if err == nil {
		err = place.WriteFile(p.path, record.Encode(checkpointFile{filepath.Base(p.path), passed}))
	}
	if err != nil {
		p.note("warning: this check cannot be resumed (%v); --checkpoints names another directory", err)
		p.path = ""
	}
	p.savedAt = time.Now()
}

// end keeps the checkpoint of a check that was cut short. After one that was not, the
// next is a whole one.
func (p *checkpoint) end(cutShort bool) {
	if cutShort && p.passed.Len() > 0 {
		p.save()
	} else if !cutShort && p.path != "" {
		_ = os.Remove(p.path) // there may be none, and a report says what it took from one
	}
}

// checkEach runs a tier over the parts that have not passed it yet. Each thread gets
// its own check from start.
func checkEach[T any](
	ctx context.Context, c *checker, p *checkpoint,
	parts iter.Seq[T], ranksOf func(T) lattice.Range, start func() func(T, rulecheck.Report) error,
) (*Tier, error) {
	advance, stopMeter := c.meter(p.tier, c.sound.Len()-p.earlier.Len())
	defer stopMeter()
	var checked, resumed atomic.Uint64
	err := query.InParallel(ctx, c.Threads, parts, func() func(T) error {
		check, note := start(), c.recorder()
		return func(part T) error {
			ranks, clean := ranksOf(part), true
			if p.earlier.Covers(ranks) {
				resumed.Add(positionsIn(ranks))
				return nil
			}
			defer advance(ranks.Len())
			err := check(part, func(breach rulecheck.Breach, rank uint64) {
				clean = false
				note(breach, rank)
			})
			if err != nil {
				return unlessUnavailable(err)
			}
			checked.Add(positionsIn(ranks))
			if clean {
				p.add(ranks)
			}
			return nil
		}
	})
	return &Tier{Checked: checked.Load() + resumed.Load(), Resumed: resumed.Load()}, err
}
