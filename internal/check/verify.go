// Package check checks a database, in tiers: its files, its answers against the
// rules, and its answers against a second computation. It changes nothing there.
// docs/verify.md says what each tier can miss.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/check/rulecheck"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// VerifyOptions choose the tiers. The files are always checked.
type VerifyOptions struct {
	// Sample is the number of positions to check against the rules, and Seed
	// chooses them.
	Sample, Seed uint64
	// Full checks every position against the rules.
	Full bool
	// Recompute computes every position again, in other blocks.
	Recompute bool

	// Checkpoints is a directory in which Full and Recompute keep their progress, so that
	// they can be resumed. Empty keeps none.
	Checkpoints string

	Threads int // 0 is one a core
	Observer
}

// An Observer is told how a check goes. Either of its parts may be nil.
type Observer struct {
	Note func(format string, args ...any)
	// Meter starts showing a task of so many units of work, which add counts.
	Meter func(task string, total uint64) (add func(units uint64), stop func())
}

func (o Observer) note(format string, args ...any) {
	if o.Note != nil {
		o.Note(format, args...)
	}
}

func (o Observer) meter(task string, total uint64) (add func(uint64), stop func()) {
	if o.Meter == nil {
		return func(uint64) {}, func() {}
	}
	return o.Meter(task, total)
}

// A checker is one run over a database.
type checker struct {
	VerifyOptions
	db      *catalog.Catalog
	results segment.Finder
	box     *lattice.Box
	rules   *rulecheck.Box
	// sound is the ranks whose segments have passed the check of the files. The
	// later tiers read no others.
	sound           *lattice.RangeSet
	checkpoints     []*checkpoint
	breaksEqualArms bool

	mu       sync.Mutex
	report   Report
	findings map[findingKey]*finding
}

// Verify checks a database, and takes no lock. Damage is in the Report: an error
// means that the check itself could not be made.
func Verify(ctx context.Context, path string, options VerifyOptions) (*Report, error) {
	c := newChecker(options)
	db, err := catalog.Inspect(ctx, path, "")
	if errors.Is(err, failure.ErrDamaged) {
		c.report.Damaged = strings.Split(err.Error(), "\n")
		return &c.report, nil
	} else if err != nil {
		return nil, err
	}
	if db.IsRemote() { // all of it is fetched for its checksums, so the other tiers need no request
		copies := shard.NewCache(os.TempDir(), machine.FreeDisk(os.TempDir())/2)
		defer copies.Clear()
		db.KeepAudited(copies)
	}
	c.db, c.results = db, db
	c.report.db, c.report.path, c.report.Store = db, db.Address(), db.Address()
	for _, file := range db.Unused() {
		c.report.Unused = append(c.report.Unused, file.Name)
		c.report.UnusedBytes += uint64(file.Size)
	}
	err = c.run(ctx)
	for _, p := range c.checkpoints {
		p.end(err != nil)
	}
	if err != nil {
		return nil, err
	}
	return &c.report, nil
}

func newChecker(options VerifyOptions) *checker {
	options.Threads = cmp.Or(options.Threads, runtime.GOMAXPROCS(0))
	return &checker{
		VerifyOptions: options,
		sound:         new(lattice.RangeSet),
		report:        Report{Damaged: []string{}},
		findings:      map[findingKey]*finding{},
	}
}

func (c *checker) run(ctx context.Context) (err error) {
	c.box, err = lattice.NewBox(c.db.Identity().Board)
	if err != nil {
		return err
	}
	c.rules = query.RulesOf(c.box.Board)
	c.report.Board, c.report.Positions = c.box.Board, c.box.Positions()
	err = c.checkFiles(ctx)
	if err == nil && c.sound.Covers(c.box.Ranks()) {
		err = c.checkOpenings(ctx)
	}
	if err == nil && c.Sample > 0 {
		err = c.checkSample(ctx)
	}
	if err == nil && c.Sample > 0 && !c.Full {
		err = c.checkEqualArms(ctx)
	}
	if err == nil && c.Full {
		err = c.checkAll(ctx)
	}
	if err == nil && c.Recompute {
		err = c.recompute(ctx)
	}
	if err == nil && !c.db.IsRemote() {
		err = c.db.CheckFiles(ctx) // one that was deleted meanwhile can still be read
	}
	if err != nil {
		return err
	}
	for _, fault := range c.db.Faults() {
		c.report.addFault(fault.File, fault.Problem)
	}
	c.reportFindings()
	c.summarize()
	return nil
}

// checkFiles reads every shard whole, and holds each segment against its count and digest.
func (c *checker) checkFiles(ctx context.Context) (err error) {
	for e := range c.db.Entries(lattice.AllRanks) {
		c.report.Segments++
		c.report.Bytes += e.Bytes
	}
	advance, stopMeter := c.meter("checksums", c.report.Bytes)
	defer stopMeter()
	c.sound, err = c.db.Audit(ctx, c.Threads, advance, lattice.AllRanks)
	return err
}

// checkOpenings holds the stored list against the shards.
func (c *checker) checkOpenings(ctx context.Context) error {
	faults, err := query.CheckOpenings(ctx, c.db)
	for _, fault := range faults {
		c.report.addFault(fault.File, fault.Problem)
	}
	return err
}

// Breach holds a sample of a solved box against the rules, and describes the first
// position that breaks them, if any does.
func Breach(ctx context.Context, box *lattice.Box, results segment.Finder) (string, error) {
	const fewest, most, lookUps = 16, 4096, 1 << 24 // a position takes one for each cell
	sample := min(max(lookUps/box.MostCells(), fewest), most)
	c := newChecker(VerifyOptions{Sample: uint64(sample), Seed: rand.Uint64()})
	c.results, c.box, c.rules = results, box, query.RulesOf(box.Board)
	c.sound.Add(box.Ranks())
	if err := c.checkSample(ctx); err != nil {
		return "", err
	}
	for _, f := range c.sortedFindings() {
		return fmt.Sprintf("rank %d is %s", f.first, breachWords[f.breach]), nil
	}
	return "", nil
}

func (c *checker) summarize() {
	all, r := c.box.Ranks(), &c.report
	var count uint64
	var digest query.Digest
	for e := range c.db.Entries(all) {
		count, digest = count+e.Count, digest+query.Digest(e.Digest)
	}
	for _, held := range c.db.Holders().Ranks {
		for _, gap := range c.db.Gaps(held) {
			r.Uncollected += positionsIn(gap)
		}
	}
	for part := range c.sound.Within(all) {
		r.Stored += positionsIn(part)
	}
	suspects, located := c.suspects()
	r.Disputed = c.db.Dispute()
	located = located && (!c.breaksEqualArms || len(suspects) > 0)
	if r.Disputed != "" && !c.checkedEveryAnswer() {
		r.addFault(catalog.SummaryName, "it records a dispute, which leaves every answer in doubt: "+r.Disputed)
		located = false
	}
	r.OK, r.Complete = len(r.Damaged) == 0, c.sound.Covers(all)
	if r.OK && r.Complete {
		r.PPositions, r.Digest = count, &digest
	}
	r.adviseRepair(c.db.RepairAddress(), suspects, located)
}

func (c *checker) checkedEveryAnswer() bool {
	thorough := func(t *Tier) bool { return t != nil && t.Checked == c.report.Stored }
	return thorough(c.report.Full) || thorough(c.report.Recompute)
}

// positionsIn leaves out rank 0, the empty board.
func positionsIn(r lattice.Range) uint64 { return r.Hi - max(r.Lo, 1) }

// Find implements segment.Finder over the sound segments.
func (c *checker) Find(ctx context.Context, rank uint64) (*segment.Segment, error) {
	if !c.sound.Covers(lattice.Range{Lo: rank, Hi: rank + 1}) {
		return nil, rulecheck.ErrUnavailable
	}
	return c.results.Find(ctx, rank)
}
