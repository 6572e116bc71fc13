package hunt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/search"
)

// lockName also marks a folder as a hunt's own.
const lockName = "hunt.lock"

// A folder holds, for a box KxN:
//
//	box-KxN.json   its record
//	work-KxN/      its database, until the record is on disk
//	chomp-KxN/     its database, if that was kept; no hunt deletes this
type folder string

func (f folder) file(name string) string { return filepath.Join(string(f), name) }

func (f folder) workPath(box lattice.Board) string { return f.file("work-" + box.String()) }

func (f folder) keptPath(box lattice.Board) string { return f.file(search.DefaultPath(box)) }

func (f folder) recordPath(box lattice.Board) string { return f.file("box-" + box.String() + ".json") }

func (f folder) hasKept(box lattice.Board) bool { return exists(f.keptPath(box)) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// records lists them without filepath.Glob, which would take the folder's own name for a pattern.
func (f folder) records() (paths []string) {
	files, _ := os.ReadDir(string(f)) // what cannot be listed has none
	for _, file := range files {
		if isRecord(file.Name()) {
			paths = append(paths, f.file(file.Name()))
		}
	}
	return paths
}

func isRecord(name string) bool {
	return strings.HasPrefix(name, "box-") && strings.HasSuffix(name, ".json")
}

// check refuses a folder that holds anything and is not a hunt's.
func (f folder) check() error {
	files, err := os.ReadDir(string(f))
	switch {
	case f == "":
		return failure.Input("the hunt's folder needs a name")
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return failure.Mark(failure.ErrInput, err)
	case len(files) > 0 && !exists(f.file(lockName)):
		return failure.Input("%s holds other files (such as %q) and no hunt: name a new or empty folder with --dir", f, files[0].Name())
	}
	return nil
}

// lock keeps other hunts out, until the process ends. The file's contents do not matter.
func (f folder) lock() (unlock func() error, err error) {
	if err := os.MkdirAll(string(f), 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(f.file(lockName), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o644))
	locked, err := lock.TryLock()
	if err != nil {
		const advice = "a hunt needs a folder that it can write, on a filesystem with file locks"
		return nil, fmt.Errorf("cannot lock %s (%w): %s", f.file(lockName), err, advice)
	} else if !locked {
		return nil, fmt.Errorf("%s is in use by another hunt", f)
	}
	place.RemoveTemporaries(string(f), isRecord)
	return lock.Close, nil
}

// save makes a record durable, whole or not at all.
func (f folder) save(r record) error {
	return place.WriteFile(f.recordPath(r.Board), r.encode())
}

// putAway keeps or frees the database of a box whose openings are known.
func (f folder) putAway(box lattice.Board, keep bool) error {
	work := f.workPath(box)
	if stat, err := os.Lstat(work); err != nil || !stat.IsDir() {
		return nil //nolint:nilerr // there is nothing of ours to put away
	}
	if keep && !f.hasKept(box) {
		return os.Rename(work, f.keptPath(box))
	}
	return catalog.Erase(work)
}

// IsFolder reports whether a directory is a hunt's.
func IsFolder(path string) bool { return exists(folder(path).file(lockName)) }
