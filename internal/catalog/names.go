package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// The files that have one name.
const (
	// SummaryName is the one file of a finished database that is ever replaced.
	SummaryName   = "summary"
	heartbeatName = "heartbeat"
	holdersName   = "holders"
	pointerName   = "store-address"
	workerName    = "worker-identity"
	// LedgerName tells the files that publish has put beside a copy from the user's own.
	LedgerName = "chomp-ledger"
)

// A store of format 2 keeps its folders.
var (
	logName   = regexp.MustCompile(`^log[-/](\d{8})$`)
	indexName = regexp.MustCompile(`^index[-/][0-9a-f]{16}\.idx$`)
)

var (
	// ErrNoDatabase means that a place is absent or empty.
	ErrNoDatabase = errors.New("holds no database")
	// ErrOtherFiles means that a place holds only files that are not chomp's.
	ErrOtherFiles = errors.New("holds no chomp database")
	// ErrInUse means that another process is writing.
	ErrInUse = errors.New("is in use")
)

func isShard(name string) bool { return shard.IsSealedName(name) || shard.IsOpenName(name) }

// marksDatabase is true of the names that no other program is likely to use.
func marksDatabase(name string) bool {
	return isShard(name) || logName.MatchString(name) || name == manifestName || name == pointerName || name == workerName
}

// IsOurs reports whether a file is one that a database or a search may have.
func IsOurs(name string) bool {
	others := []string{SummaryName, heartbeatName, holdersName, LedgerName, ownerName, identityName}
	return marksDatabase(name) || indexName.MatchString(name) || openingsName.MatchString(name) || slices.Contains(others, name)
}

// isLitter is true of what systems leave in any folder, and a writer before its first record.
func isLitter(name string) bool {
	return strings.HasPrefix(name, ".") || slices.Contains([]string{"lost+found/", "Thumbs.db", "desktop.ini", heartbeatName}, name)
}

// list returns the sizes of a place's files, or nil if it is a web server.
func list(ctx context.Context, p place.Place) (map[string]int64, error) {
	sizes := map[string]int64{}
	for folders := []string{""}; len(folders) > 0; folders = folders[1:] {
		files, err := p.List(ctx, folders[0])
		if errors.Is(err, errors.ErrUnsupported) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		for _, file := range files {
			sizes[file.Name] = file.Size
			if slices.Contains(foldersOfFormat2, file.Name) {
				folders = append(folders, file.Name)
			}
		}
	}
	return sizes, nil
}

// Probe tells from its files' names whether a directory holds a database.
func Probe(path string) error {
	h, err := homeAt(path)
	if err != nil {
		return err
	} else if place.IsRemote(path) {
		return failure.Input("%v is not a directory", h.place)
	}
	listed, err := list(context.Background(), h.place)
	if err != nil {
		return err
	}
	return probe(path, listed)
}

func probe(address string, listed map[string]int64) error {
	names := slices.Sorted(maps.Keys(listed))
	if slices.ContainsFunc(names, marksDatabase) {
		return nil
	}
	if others := slices.DeleteFunc(names, isLitter); len(others) > 0 {
		return failure.Input("%s %w, and holds other files (such as %q)", address, ErrOtherFiles, others[0])
	}
	return failure.Input("%s %w", address, ErrNoDatabase)
}

// RefuseNamesakes guards the user's files in a place that holds no database yet, if they
// have a name that one needs.
func RefuseNamesakes(ctx context.Context, p place.Place) error {
	for _, name := range []string{SummaryName, heartbeatName, holdersName, LedgerName} {
		_, err := readRecord(ctx, p, name, &struct{}{})
		switch {
		case err == nil, errors.Is(err, fs.ErrNotExist):
		case errors.Is(err, failure.ErrDamaged):
			const advice = "rename it, or name another place"
			return failure.Input("%s is not chomp's, and a database needs that name: %s", place.Join(p.String(), name), advice)
		default:
			return err
		}
	}
	return nil
}

// Erase deletes the database in a directory, and the directory if nothing else is in it.
func Erase(path string) error {
	err := removeFiles(path, IsOurs)
	_ = os.Remove(path)
	return err
}

// removeFiles removes their temporaries too.
func removeFiles(dir string, doomed func(name string) bool) error {
	place.RemoveTemporaries(dir, doomed)
	p, err := place.Open(dir)
	if err != nil {
		return err
	}
	listed, err := list(context.Background(), p)
	for name := range listed {
		if doomed(name) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
		}
	}
	return err
}

// readRecord returns a shard.Fault for a file that is missing or damaged.
func readRecord(ctx context.Context, p place.Place, name string, value any) (version string, err error) {
	content, version, err := p.Read(ctx, name, record.MaxBytes)
	if err == nil {
		err = record.Decode(content, value)
		if err != nil && place.IsReadOnly(p.String()) && !record.Resembles(content) {
			err = place.Absent(fmt.Sprintf("the server sent something else in its place, which begins %.60q", content))
		}
	}
	return version, shard.Blame(p.String(), name, err)
}

// overwrite writes a record over whatever has its name.
func overwrite(ctx context.Context, p place.Place, name string, value any) error {
	_, version, _ := p.Read(ctx, name, record.MaxBytes) // it may be missing
	return p.Replace(ctx, name, record.Encode(value), version)
}

func create(ctx context.Context, p place.Place, name string, content []byte) error {
	return p.Create(ctx, name, bytes.NewReader(content), int64(len(content)))
}
