package place

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/chomp-cluster/chomp/internal/failure"
)

// A temporary is named after its file, this mark and a random word.
const temporaryMark = ".tmp-"

// RemoveTemporaries clears away what killed writers have left of the files that are ours.
func RemoveTemporaries(dir string, isOurs func(name string) bool) {
	files, _ := os.ReadDir(dir) // leftovers do no harm
	for _, file := range files {
		name, _, isTemporary := strings.Cut(file.Name(), temporaryMark)
		if isTemporary && isOurs(name) {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
}

// WriteFile makes or replaces a file durably, whole or not at all.
func WriteFile(path string, content []byte) error {
	return WriteFileWith(path, func(file io.Writer) error {
		_, err := file.Write(content)
		return err
	})
}

// WriteFileWith is WriteFile for content that comes in parts.
func WriteFileWith(path string, fill func(io.Writer) error) error {
	return writeWhole(path, 0o666, fill, func(temporary string) error { return os.Rename(temporary, path) })
}

// CreatePrivate makes a file that only this user can read, and any folders that it lacks. If
// the file is there already, it returns ErrChanged.
func CreatePrivate(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	fill := func(file io.Writer) error {
		_, err := io.WriteString(file, content)
		return err
	}
	return writeWhole(path, 0o600, fill, func(temporary string) error { return linkIfAbsent(temporary, path) })
}

// writeWhole is the one way to write a file: a temporary is filled and synced, and
// then given the file's name.
func writeWhole(path string, mode fs.FileMode, fill func(io.Writer) error, giveName func(temporary string) error) error {
	temporary := path + temporaryMark + rand.Text()
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(temporary) //nolint:errcheck // one that stays is never listed
	err = fill(file)
	if err == nil {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	err = giveName(temporary)
	if errors.Is(err, fs.ErrNotExist) {
		return failure.TryAgain("the temporary file was removed, perhaps by another writer")
	} else if err != nil && !errors.Is(err, ErrChanged) {
		return err
	}
	// A file that is there already may be from an attempt of ours that failed to sync.
	return cmp.Or(SyncFolder(filepath.Dir(path)), err)
}

// SyncFolder makes the names in a directory durable.
func SyncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it has no such call
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	err = folder.Sync()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil // nor have some network filesystems
	}
	return errors.Join(err, folder.Close())
}
