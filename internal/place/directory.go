package place

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/chomp-cluster/chomp/internal/failure"
)

// link is a variable so that tests can stand in for other filesystems.
var link = os.Link

// directory takes no lock, since shared filesystems often have none that works.
type directory struct {
	root string
	used atomic.Bool // the root has been seen to hold a file
}

func (d *directory) String() string { return d.root }

func (d *directory) path(name string) string { return filepath.Join(d.root, filepath.FromSlash(name)) }

// ErrVanished means that a directory which held files is gone.
var ErrVanished = failure.TryAgain("the directory is missing or has become empty; is its filesystem mounted?")

// vanished also catches the empty mount point that an unmounted filesystem leaves.
func (d *directory) vanished() bool {
	if !d.used.Load() {
		return false
	}
	root, err := os.Open(d.root)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer root.Close() //nolint:errcheck // only read
	_, err = root.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

// outcome gives a file operation's error its kind.
func (d *directory) outcome(err error) error {
	if err == nil {
		d.used.Store(true)
	}
	if errors.Is(err, fs.ErrNotExist) && d.vanished() {
		return ErrVanished
	}
	var errno syscall.Errno
	if errors.As(err, &errno) {
		switch errno {
		case syscall.ESTALE, syscall.EIO, syscall.ENOSPC, syscall.EDQUOT, syscall.ETIMEDOUT, syscall.EAGAIN,
			syscall.ENOTCONN, syscall.ESHUTDOWN, syscall.EHOSTDOWN, syscall.EMFILE, syscall.ENFILE:
			return failure.Mark(failure.ErrTryAgain, err)
		}
	}
	return err
}

func (d *directory) ReadAt(_ context.Context, name string, p []byte, offset int64) error {
	file, err := openFresh(d.path(name))
	if err != nil {
		return d.outcome(err)
	}
	_, err = file.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		err = ErrShort
	}
	return d.outcome(errors.Join(err, file.Close()))
}

func (d *directory) Read(_ context.Context, name string, limit int64) ([]byte, string, error) {
	content, err := readFile(d.path(name), limit)
	if err := d.outcome(err); err != nil {
		return nil, "", err
	}
	return content, versionOf(content), nil
}

// openFresh looks again for a missing file: NFS remembers "no such file" until its
// folder is opened.
func openFresh(path string) (*os.File, error) {
	file, err := os.Open(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Close() // nothing was done with it
	}
	return os.Open(path)
}

func readFile(path string, limit int64) ([]byte, error) {
	file, err := openFresh(path)
	if err != nil {
		return nil, err
	}
	content, err := readUpTo(file, limit)
	return content, errors.Join(err, file.Close())
}

func versionOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func (d *directory) Create(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	return d.outcome(d.write(ctx, name, content, size, ""))
}

func (d *directory) Replace(ctx context.Context, name string, content []byte, version string) error {
	return d.outcome(d.write(ctx, name, bytes.NewReader(content), int64(len(content)), version))
}

// write returns ErrChanged if the file does not have that version; "" is a missing file's.
func (d *directory) write(ctx context.Context, name string, content io.ReaderAt, size int64, version string) error {
	if d.vanished() {
		return ErrVanished
	}
	target := d.path(name)
	mustExist := d.root
	if !d.used.Load() && !strings.Contains(name, "/") { // the first file makes the directory
		mustExist = ""
	}
	if err := makeFolders(filepath.Dir(target), mustExist); err != nil {
		return err
	}
	fill := func(file io.Writer) error { return Copy(ctx, file, content, size) }
	return writeWhole(target, 0o666, fill, func(temporary string) error {
		if version == "" {
			return linkIfAbsent(temporary, target)
		}
		return renameIfUnchanged(temporary, target, version)
	})
}

// Copy writes the content that was given to Create, and refuses one shorter than size.
func Copy(ctx context.Context, to io.Writer, content io.ReaderAt, size int64) error {
	const step = 1 << 20
	buffer := make([]byte, min(size, step))
	for offset := int64(0); offset < size && ctx.Err() == nil; offset += step {
		piece := buffer[:min(size-offset, step)]
		n, err := content.ReadAt(piece, offset)
		if n < len(piece) {
			return fmt.Errorf("the content ends after %d of %d bytes: %s", offset+int64(n), size, err.Error())
		}
		if _, err := to.Write(piece); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func linkIfAbsent(temporary, target string) error {
	err := link(temporary, target)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EPERM) {
		return renameIfUnchanged(temporary, target, "") // a filesystem without links
	}
	if err == nil {
		return nil
	}
	// NFS repeats a call whose reply was lost, and then fails on the link that it made.
	ours, oursErr := os.Stat(temporary)
	found, foundErr := os.Stat(target)
	if oursErr == nil && foundErr == nil && os.SameFile(ours, found) {
		return nil
	} else if errors.Is(err, fs.ErrExist) {
		return ErrChanged
	}
	return err
}

// renameIfUnchanged is a compare-and-swap. Of two writers, the one whose temporary came
// later removes the other's before it compares. So the other has either renamed, which
// the comparison sees, or never can, however long it was frozen.
func renameIfUnchanged(temporary, target, version string) error {
	folder, name := filepath.Split(target)
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), name+temporaryMark) && entry.Name() != filepath.Base(temporary) {
			if err := os.Remove(folder + entry.Name()); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	current := ""
	content, err := readFile(target, math.MaxInt64)
	if err == nil {
		current = versionOf(content)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if current != version {
		return ErrChanged
	}
	return os.Rename(temporary, target)
}

// makeFolders makes a folder and its parents durably, but never mustExist.
func makeFolders(folder, mustExist string) error {
	_, err := os.Stat(folder)
	parent := filepath.Dir(folder)
	if !errors.Is(err, fs.ErrNotExist) || parent == folder {
		return err
	}
	if folder == mustExist {
		return ErrVanished
	}
	if err := makeFolders(parent, mustExist); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return SyncFolder(parent)
}

func (d *directory) Delete(_ context.Context, name string) error {
	err := os.Remove(d.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return d.outcome(err)
}

func (d *directory) List(_ context.Context, folder string) ([]File, error) {
	entries, err := os.ReadDir(d.path(folder))
	if len(entries) == 0 && d.vanished() {
		return nil, ErrVanished
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, d.outcome(err)
	}
	var files []File
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		// NFS keeps a replaced file as .nfsNNNN while somebody reads it.
		if strings.Contains(name, temporaryMark) || strings.HasPrefix(entry.Name(), ".nfs") {
			continue
		}
		info, err := os.Stat(d.path(name))
		switch {
		case errors.Is(err, fs.ErrNotExist): // removed since the listing
		case err != nil:
			return nil, d.outcome(err)
		case info.IsDir():
			files = append(files, File{Name: name + "/"})
		default:
			files = append(files, File{name, info.Size()})
		}
	}
	return files, nil
}
