package datadir

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// load opens the manifest and the shards, and holds them against each other.
func (d *Dir) load() error {
	var (
		listed  []string
		entries []Entry
		err     error
	)
	d.manifest, d.meta, err = openBolt(d.file(ManifestName), d.writer != nil, 0)
	if err == nil {
		listed, entries, err = readManifest(d.manifest)
	}
	switch {
	case errors.Is(err, ErrInUse):
		return inUse(d.path)
	case errors.Is(err, failure.ErrDamaged):
		return d.Advise(fmt.Errorf("%s: %w", d.file(ManifestName), failure.Mark(ErrNoManifest, err)))
	case err != nil:
		return err
	}

	present, err := shardFiles(d.path)
	if err != nil {
		return err
	}
	expected := map[string][]uint64{}
	for _, e := range entries {
		expected[e.Shard] = append(expected[e.Shard], e.Lo)
	}
	d.shards = map[string]*shard{}
	held := map[string][]segment.Info{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(listed, present...)))) {
		if held[name], err = d.loadShard(name, expected[name]); errors.Is(err, failure.ErrDamaged) {
			d.faults = append(d.faults, Fault{File: name, Problem: err.Error()})
		} else if err != nil {
			return err
		}
	}
	d.reconcile(entries, held)
	return nil
}

func shardFiles(path string) ([]string, error) {
	files, err := os.ReadDir(path)
	var names []string
	for _, file := range files {
		if isShardName(file.Name()) {
			names = append(names, file.Name())
		}
	}
	return names, err
}

// loadShard opens a shard and lists it. A partly damaged one gives both its sound
// segments and an error.
func (d *Dir) loadShard(name string, expected []uint64) ([]segment.Info, error) {
	s := &shard{name: name, path: d.file(name)}
	var err error
	if s.db, s.meta, err = openBolt(s.path, d.writer != nil, d.writer.mapSize()); errors.Is(err, ErrInUse) {
		return nil, inUse(d.path)
	} else if err != nil {
		return nil, err
	}
	if s.meta.Search != d.meta.Search || s.meta.Rows != d.meta.Rows {
		_ = s.db.Close()
		return nil, failure.Damaged("it belongs to another search (%s, of %v)", s.meta.Search, s.meta.Board)
	}
	if name != shardName(s.meta.ID) {
		_ = s.db.Close()
		return nil, failure.Damaged("it is a copy of %s", shardName(s.meta.ID))
	}
	d.shards[name] = s
	d.meta.Cols = max(d.meta.Cols, s.meta.Cols) // the manifest may be from before a widening
	infos, damage := s.list(expected)
	return infos, failure.Mark(failure.ErrDamaged, damage)
}

// reconcile builds the entries. The shards are the truth about what is here. The
// manifest adds what workers hold, and shows what the shards have lost.
func (d *Dir) reconcile(listed []Entry, held map[string][]segment.Info) {
	type place struct {
		shard string
		lattice.Range
	}
	stored := map[place]segment.Info{}
	for name, infos := range held {
		for _, info := range infos {
			stored[place{name, info.Range}] = info
		}
	}

	var missing []Entry
	for _, e := range listed {
		at := place{e.Shard, e.Range}
		info, found := stored[at]
		delete(stored, at)
		switch {
		case e.Shard == "" || found && info.Agrees(e.Info):
			d.entries.Set(e.Range, &entry{Entry: e})
		case found:
			d.lose(e, Fault{File: e.Shard, Problem: fmt.Sprintf("segment %v differs from the manifest's record of it", e.Range)})
		default:
			missing = append(missing, e)
		}
	}
	// What was written after the manifest's last commit.
	for _, name := range slices.Sorted(maps.Keys(held)) {
		for _, info := range held[name] {
			if _, unlisted := stored[place{name, info.Range}]; unlisted && len(d.Held(info.Range)) == 0 {
				d.set(d.arrival(info, name))
			}
		}
	}
	for _, e := range missing {
		if len(d.Entries(e.Range)) == 0 {
			d.lose(e, Fault{File: e.Shard, Problem: "it lacks segments that the manifest lists", Behind: true})
		} else {
			d.touch(e.Lo)
		}
	}
}

// lose records that a listed segment is not in its shard. A file has one fault,
// the first that was found.
func (d *Dir) lose(e Entry, fault Fault) {
	if i := slices.IndexFunc(d.faults, func(f Fault) bool { return f.File == e.Shard }); i >= 0 {
		fault = d.faults[i]
	} else {
		d.faults = append(d.faults, fault)
	}
	d.lost.Set(e.Range, fault)
	d.touch(e.Lo)
	if e.Shard = ""; len(e.Holders) > 0 {
		d.entries.Set(e.Range, &entry{Entry: e})
	}
}

// arrival returns the entry for a segment that is now in a shard here.
func (d *Dir) arrival(info segment.Info, shard string) *entry {
	e := &entry{Entry: Entry{Info: info, Shard: shard}, commit: d.commits}
	if old, found := d.entries.Get(info.Range); found && old.Agrees(info) {
		e.Holders = old.Holders
	}
	return e
}
