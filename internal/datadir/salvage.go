package datadir

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// evacuationBytes bounds the memory that Evacuate holds between commits.
const evacuationBytes = 16 << 20

// Evacuate takes a damaged shard out of use. Its sound segments move to other
// shards, and the rest are no longer covered. The file is then deleted; one that
// could not be opened as this search's is only renamed, to NAME.damaged. No View
// may be open.
func (d *Dir) Evacuate(name string) error {
	d.writer.writing.Lock()
	defer d.writer.writing.Unlock()
	var batch []*segment.Segment
	var size uint64
	for _, e := range d.Entries(lattice.AllRanks) {
		if e.Shard != name {
			continue
		}
		if s, err := d.Copy(e.Range); err == nil && s.Verify() == nil {
			batch, size = append(batch, s), size+s.Bytes
		}
		if size >= evacuationBytes {
			if err := d.store(batch, name); err != nil {
				return err
			}
			batch, size = nil, 0
		}
	}
	if len(batch) > 0 {
		if err := d.store(batch, name); err != nil {
			return err
		}
	}

	d.mu.Lock()
	for _, e := range slices.Collect(d.entries.Overlapping(lattice.AllRanks)) {
		if e.Shard == name {
			d.forget(e.Range)
		}
	}
	old := d.shards[name]
	delete(d.shards, name)
	d.writer.stale = true
	d.mu.Unlock()
	if err := d.Sync(); err != nil {
		return err
	}
	if old == nil {
		return setAside(d.file(name))
	}
	return errors.Join(old.db.Close(), os.Remove(old.path), syncDir(d.path))
}

// Copy returns the segment of exactly this range, in memory of its own, with its
// checksums tested.
func (d *Dir) Copy(r lattice.Range) (copied *segment.Segment, err error) {
	err = d.Read(true, func(view *View) error {
		mapped, err := view.Find(r.Lo)
		if err != nil {
			return err
		} else if mapped.Range != r {
			return failure.NotSolved("%s has no segment %v", d.path, r)
		}
		if copied, err = segment.Parse(bytes.Clone(mapped.Encoded()), mapped.Origin()); err != nil {
			return err
		}
		return copied.CheckSums()
	})
	return copied, err
}

func setAside(path string) error {
	aside := path + setAsideSuffix
	if _, err := os.Lstat(aside); err == nil {
		aside = path + "." + NewID() + setAsideSuffix
	}
	if err := os.Rename(path, aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return syncDir(filepath.Dir(path))
}

// RebuildManifest replaces a manifest that is ErrNoManifest with an empty one for
// the search that most shards belong to. The next writer fills it from them.
func RebuildManifest(path string) error {
	if err := refuseIfOwnedElsewhere(path); err != nil {
		return err
	}
	names, err := shardFiles(path)
	if err != nil {
		return err
	}
	var best Meta
	votes := map[string]int{}
	for _, name := range names {
		db, meta, err := openBolt(filepath.Join(path, name), false, 0)
		if errors.Is(err, failure.ErrDamaged) {
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", filepath.Join(path, name), err)
		}
		_ = db.Close()
		if votes[meta.Search]++; votes[meta.Search] >= votes[best.Search] {
			best = meta
		}
	}
	if len(votes) == 0 {
		return failure.Damaged("%s has no readable shard to rebuild its manifest from: solve again in a new directory", path)
	}
	for search, count := range votes {
		if search != best.Search && count == votes[best.Search] {
			return failure.Damaged("%s has no manifest, and as many shards of search %s as of search %s: move one search's shards away", path, search, best.Search)
		}
	}
	if err := setAside(filepath.Join(path, ManifestName)); err != nil {
		return err
	}
	best.ID = ""
	return create(path, best)
}
