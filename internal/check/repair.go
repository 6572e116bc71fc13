package check

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/chomp-cluster/chomp/internal/compute"
	"github.com/chomp-cluster/chomp/internal/cost"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/search"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
	"github.com/chomp-cluster/chomp/internal/shard/sealed"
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

	Threads int    // 0 is one a core
	Memory  uint64 // 0 is what is available
	Observer
}

// A Repaired says what a repair did.
type Repaired struct {
	lattice.Board
	Store string // that was mended, if one was
	// RebuiltManifest means that there was no record of what had been solved, so
	// what is missing now may have been lost.
	RebuiltManifest bool
	// Complete means that the directory holds its whole box.
	Complete bool
	// Counts of segments: those computed, those of them that differed from their
	// records, and those that could not be computed because their sources are not here.
	Computed, Changed, Skipped uint64
}

// Repair mends the database in a directory. It computes nothing that was never solved.
// When ctx ends, it saves what it has and returns ctx's error.
func Repair(ctx context.Context, path string, options RepairOptions) (result Repaired, err error) {
	options.Threads = cmp.Or(options.Threads, runtime.GOMAXPROCS(0))
	report, err := Verify(ctx, path, VerifyOptions{Threads: options.Threads, Observer: options.Observer})
	if err != nil {
		return result, err
	} else if report.Positions == 0 {
		return result, failure.Damaged("%s", failure.Printable(strings.Join(report.Damaged, "; ")))
	}
	result = Repaired{Board: report.Board, Store: report.Store, Complete: report.Complete}
	if i := slices.IndexFunc(options.Ranks, func(rank uint64) bool { return rank > report.Positions }); i >= 0 {
		return result, failure.Input("rank %d is outside %v, whose last is %d", options.Ranks[i], report.Board, report.Positions)
	}
	if report.OK && report.Disputed == "" && len(options.Ranks) == 0 && !options.Recompute {
		options.note("the files in %s are sound", failure.Printable(path))
		return result, nil
	}
	for _, fault := range report.Damaged {
		options.note("mending %s", failure.Printable(fault))
	}

	clock := search.StartClock()
	dir, err := openToWrite(ctx, path, report, clock)
	if err != nil {
		return result, err
	}
	defer func() {
		dir.NoteRun(clock.Run(0))
		err = errors.Join(err, dir.Close())
	}()
	// Claiming a store can bring a dispute to light, among shards that no index lists.
	disputed := dir.Meta().Dispute != ""
	result.RebuiltManifest, options.Recompute = dir.Meta().Rebuilt, options.Recompute || disputed
	if err := dir.Salvage(ctx, report.UnsoundShards...); err != nil {
		return result, err
	} else if err := dir.Sync(); err != nil {
		return result, err
	}
	m := &mender{RepairOptions: options, dir: dir, result: &result, doubted: map[lattice.Range]segment.Info{}}
	if err := m.prepare(); err != nil {
		return result, err
	}
	for again := true; again; {
		again, err = m.round(ctx)
		if err != nil {
			return result, err
		}
	}
	if err := dir.Sync(); err != nil {
		return result, err
	}
	result.Complete = len(dir.Gaps(m.box.Ranks())) == 0
	if disputed && !result.Complete {
		return result, failure.NotSolved("what is here has been computed again, but the dispute stands until %v is whole: finish the search, and repair it then", result.Board)
	}
	dir.Amend(func(meta *shard.Meta) { meta.Dispute, meta.Rebuilt = "", meta.Rebuilt && !result.Complete })
	return result, nil
}

func openToWrite(ctx context.Context, path string, report *Report, clock *search.Clock) (shard.Keeper, error) {
	if report.Store != "" {
		return sealed.Claim(ctx, report.Store, report.meta, clock.Run(0))
	}
	return shard.Open(path, shard.Options{Write: true, Rebuild: true})
}

// A mender computes segments again in an open directory.
type mender struct {
	RepairOptions
	dir     shard.Keeper
	box     *lattice.Box
	pool    *compute.Pool
	result  *Repaired
	doubted map[lattice.Range]segment.Info // stored, and yet to be compared
}

func (m *mender) prepare() (err error) {
	meta := m.dir.Meta()
	m.box, err = lattice.NewBox(meta.Board)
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
		for e := range m.dir.Held(r) {
			m.doubted[e.Range] = e.Info
		}
	}

	largest := uint64(1)
	for _, info := range m.pending() {
		if info.Hi > m.box.Ranks().Hi {
			return errors.Join(m.dir.Drop(info.Range), m.prepare())
		}
		largest = max(largest, info.Len())
	}
	memory := min(cmp.Or(m.Memory, machine.Unknown), machine.AvailableMemory())
	choice, err := cost.Choose(m.box, cost.Resources{Threads: m.Threads, Memory: memory, BlockSize: max(largest, meta.BlockSize)})
	if err != nil {
		return err
	}
	m.Threads, m.pool = choice.Threads, compute.NewPool(m.box, choice.Plan.BlockSize, choice.Threads)
	return nil
}

// pending returns the records of the segments that are to be computed, in order.
func (m *mender) pending() []segment.Info {
	infos := slices.Collect(maps.Values(m.doubted))
	_, lost := m.dir.Absent()
	for _, e := range lost {
		infos = append(infos, e.Info)
	}
	slices.SortFunc(infos, func(a, b segment.Info) int { return cmp.Compare(a.Lo, b.Lo) })
	return infos
}

// dependants returns the ranges, here or on workers, that were computed from one,
// however indirectly.
func (m *mender) dependants(r lattice.Range) (ranges []lattice.Range) {
	onWorkers, _ := m.dir.Absent()
	for _, e := range slices.AppendSeq(onWorkers, m.dir.Held(m.box.Ranks())) {
		if e.Hi <= m.box.Ranks().Hi && m.box.Reaches(e.Range, r) {
			ranges = append(ranges, e.Range)
		}
	}
	return ranges
}

// overturn stores a segment that differs from its record. The record stays until
// the dependants are gone, so a repair that is killed meanwhile meets the
// difference again.
func (m *mender) overturn(fresh *segment.Segment) error {
	if err := m.dir.Sync(); err != nil { // so that all that has been put is listed
		return err
	}
	doomed := m.dependants(fresh.Range)
	m.note("segment %v came out different: computing again the %s that depend on it; if workers took part, delete their --data before they join again",
		fresh.Range, notation.Plural(uint64(len(doomed)), "segment"))
	if !slices.Equal(m.dir.Gaps(fresh.Range), []lattice.Range{fresh.Range}) {
		if err := m.dir.Reject(fresh.Range); err != nil {
			return err
		}
	}
	if err := m.dir.Reject(doomed...); err != nil {
		return err
	}
	for _, r := range append(doomed, fresh.Range) {
		delete(m.doubted, r)
	}
	m.result.Computed, m.result.Changed = m.result.Computed+1, m.result.Changed+1
	return m.dir.Put(fresh)
}
