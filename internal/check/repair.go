package check

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/compute"
	"github.com/chomp-cluster/chomp/internal/cost"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// Producer is the name that repaired segments carry.
const Producer = "repair"

// RepairOptions say what to doubt beyond the damage that the files show.
type RepairOptions struct {
	// Ranks are in segments that are to be computed again and compared.
	Ranks []uint64
	// Recompute does that to every segment.
	Recompute bool

	// TakeOver ends a writer that is still alive.
	TakeOver bool

	Threads int    // 0 is one a core
	Memory  uint64 // 0 is what is available
	Observer
}

// A Repaired says what a repair did.
type Repaired struct {
	lattice.Board
	// RecordsLost means that there was no record of what had been solved, so
	// what is missing now may have been lost.
	RecordsLost bool
	// Complete means that the directory holds its whole box.
	Complete bool
	// Counts of segments: those computed, those of them that differed from their
	// records, and those that could not be computed because their sources are not here.
	Computed, Changed, Skipped uint64
}

// Repair mends a database. It computes nothing that was never solved.
// When ctx ends, it saves what it has and returns ctx's error.
func Repair(ctx context.Context, path string, options RepairOptions) (result Repaired, err error) {
	options.Threads = cmp.Or(options.Threads, runtime.GOMAXPROCS(0))
	report, err := Verify(ctx, path, VerifyOptions{Threads: options.Threads, Observer: options.Observer})
	if err != nil {
		return result, err
	} else if report.Positions == 0 {
		return result, failure.Damaged("%s", failure.Printable(strings.Join(report.Damaged, "; ")))
	}
	result = Repaired{Board: report.Board, Complete: report.Complete}
	if i := slices.IndexFunc(options.Ranks, func(rank uint64) bool { return rank > report.Positions }); i >= 0 {
		return result, failure.Input("rank %d is outside %v, whose last is %d", options.Ranks[i], report.Board, report.Positions)
	}
	if report.OK && report.Disputed == "" && len(options.Ranks) == 0 && !options.Recompute {
		options.note("the files in %s are sound", failure.Printable(report.path))
		return result, nil
	}
	for _, fault := range report.Damaged {
		options.note("mending %s", failure.Printable(fault))
	}

	if report.db.IsWorkers() {
		return result, failure.Input("%s is a worker's directory: the worker mends it as it runs", failure.Printable(path))
	}
	claim := catalog.Options{Repair: true, TakeOver: options.TakeOver}
	db, err := catalog.Claim(ctx, path, report.db.Identity(), claim)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	result.RecordsLost = report.db.LacksRecords()
	m := &mender{RepairOptions: options, db: db, disputed: db.Dispute() != "", result: &result, doubted: map[lattice.Range]segment.Info{}}
	m.stopwatch = machine.StartStopwatch()
	m.Recompute = m.Recompute || m.disputed
	if err := db.Salvage(ctx, report.db.Faults()...); err != nil {
		return result, err
	}
	err = m.mend(ctx)
	return result, err
}

func (m *mender) mend(ctx context.Context) (err error) {
	hadOpenings := m.db.NamesOpenings()
	if err := m.db.Publish(); err != nil {
		return err
	} else if err := m.prepare(); err != nil {
		return err
	}
	for again := true; again; {
		again, err = m.round(ctx)
		if err != nil {
			return err
		}
	}
	if err := m.db.Abandon(m.abandoned); err != nil {
		return err
	}
	if m.disputed {
		if err := m.db.Settle(ctx); err != nil {
			return err
		}
	}
	m.result.Skipped += uint64(len(m.abandoned))
	m.result.Complete = len(m.db.Gaps(m.box.Ranks())) == 0
	if hadOpenings {
		if err := query.StoreOpenings(ctx, m.db); err != nil {
			return err
		}
	}
	return m.db.PublishAndReadBack()
}

// A mender computes segments again in a database that it has claimed.
type mender struct {
	RepairOptions
	db        *catalog.Writer
	stopwatch *machine.Stopwatch
	disputed  bool
	abandoned []lattice.Range // lost, with sources that are not here
	box       *lattice.Box
	pool      *compute.Pool
	result    *Repaired
	doubted   map[lattice.Range]segment.Info // stored, and yet to be compared
}

func (m *mender) prepare() (err error) {
	identity := m.db.Identity()
	m.box, err = lattice.NewBox(identity.Board)
	if err != nil {
		return err
	}
	doubts := []lattice.Range{}
	for _, rank := range m.Ranks {
		doubts = append(doubts, lattice.Range{Lo: rank, Hi: rank + 1})
	}
	if m.Recompute {
		doubts = append(doubts, m.box.Ranks())
	}
	for _, r := range doubts {
		for e := range m.db.Entries(r) {
			m.doubted[e.Range] = e.Info
		}
	}

	largest := uint64(1)
	for _, info := range m.pending() {
		largest = max(largest, info.Len())
	}
	memory := min(cmp.Or(m.Memory, machine.Unknown), machine.AvailableMemory())
	choice, err := cost.Choose(m.box, cost.Resources{Threads: m.Threads, Memory: memory, BlockSize: max(largest, identity.BlockSize)})
	if err != nil {
		return err
	}
	m.Threads, m.pool = choice.Threads, compute.NewPool(m.box, choice.Plan.BlockSize, choice.Threads)
	return nil
}

// pending returns the records of the segments that are to be computed, in order.
func (m *mender) pending() []segment.Info {
	infos := slices.Collect(maps.Values(m.doubted))
	for _, lost := range m.db.Lost() {
		if lost.Hi <= m.box.Ranks().Hi {
			infos = append(infos, lost.Info)
		}
	}
	slices.SortFunc(infos, func(a, b segment.Info) int { return cmp.Compare(a.Lo, b.Lo) })
	return infos
}

// dependants returns the segments here that were computed from a range, however indirectly.
func (m *mender) dependants(r lattice.Range) (infos []segment.Info) {
	for e := range m.db.Entries(m.box.Ranks()) {
		if m.box.Reaches(e.Range, r) {
			infos = append(infos, e.Info)
		}
	}
	return infos
}

// overturn withdraws a segment with all that depends on it: one that came out different
// or, under a dispute, one that could not be computed.
func (m *mender) overturn(a attempt) error {
	doomed := append([]segment.Info{a.record}, m.dependants(a.record.Range)...)
	if err := m.db.Withdraw(doomed...); err != nil {
		return err
	}
	for _, info := range doomed {
		delete(m.doubted, info.Range)
	}
	if a.fresh == nil {
		return nil
	}
	m.note("segment %v came out different: computing again the %s that depend on it",
		a.record.Range, notation.Plural(uint64(len(doomed)-1), "segment"))
	m.result.Computed++
	m.result.Changed++
	return m.db.Put(a.fresh)
}
