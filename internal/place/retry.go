package place

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/chomp-cluster/chomp/internal/failure"
)

// retrying adds what every kind of place needs to a backend that makes single attempts.
type retrying struct {
	backend Place
	unsure  sync.Map // names whose last write failed, but may have happened
	busy    atomic.Pointer[busyError]
}

func (r *retrying) String() string { return r.backend.String() }

func (r *retrying) try(ctx context.Context, verb, name string, attempt func() error) error {
	if !fs.ValidPath(name) || strings.ContainsAny(name, `\:`) || strings.Contains(name, temporaryMark) || name == "." && verb != "list" {
		return fmt.Errorf("%s %q in %s: not a valid name", verb, name, r)
	}
	if err := r.repeat(ctx, attempt); err != nil {
		return fmt.Errorf("%s %s in %s: %w", verb, name, r, err)
	}
	return nil
}

func (r *retrying) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	return r.try(ctx, "read", name, func() error {
		if offset < 0 || offset > math.MaxInt64-int64(len(p)) {
			return fmt.Errorf("offset %d is out of range", offset)
		}
		if len(p) == 0 {
			return nil // HTTP has no empty range
		}
		return r.backend.ReadAt(ctx, name, p, offset)
	})
}

func (r *retrying) Read(ctx context.Context, name string, limit int64) (content []byte, version string, err error) {
	err = r.try(ctx, "read", name, func() (err error) {
		content, version, err = r.backend.Read(ctx, name, limit)
		return err
	})
	return content, version, err
}

func (r *retrying) Create(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	return r.try(ctx, "create", name, func() error {
		return r.settle(ctx, name, content, size, r.backend.Create(ctx, name, content, size))
	})
}

func (r *retrying) Replace(ctx context.Context, name string, content []byte, version string) error {
	return r.try(ctx, "replace", name, func() error {
		return r.settle(ctx, name, bytes.NewReader(content), int64(len(content)), r.backend.Replace(ctx, name, content, version))
	})
}

// settle takes a refused write for a success if what it met was an earlier attempt of its own.
func (r *retrying) settle(ctx context.Context, name string, content io.ReaderAt, size int64, err error) error {
	if _, unsure := r.unsure.Load(name); unsure && errors.Is(err, ErrChanged) {
		err = r.compare(ctx, name, content, size)
	}
	if errors.Is(err, failure.ErrTryAgain) {
		r.unsure.Store(name, true)
	} else if err == nil || errors.Is(err, ErrChanged) {
		r.unsure.Delete(name)
	}
	return err
}

// compare returns ErrChanged unless the file holds exactly content. It asks for no
// listing or ETag: the one can be stale, and the other need not be a checksum.
func (r *retrying) compare(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	const step = 8 << 20
	ours, theirs := make([]byte, min(size, step)), make([]byte, min(size, step))
	for offset := int64(0); offset < size; offset += step {
		n := min(size-offset, step)
		if _, err := io.ReadFull(io.NewSectionReader(content, offset, n), ours[:n]); err != nil {
			return err
		}
		err := r.backend.ReadAt(ctx, name, theirs[:n], offset)
		if errors.Is(err, ErrShort) || errors.Is(err, fs.ErrNotExist) || err == nil && !bytes.Equal(ours[:n], theirs[:n]) {
			return ErrChanged
		} else if err != nil {
			return err
		}
	}
	if err := r.backend.ReadAt(ctx, name, make([]byte, 1), size); !errors.Is(err, ErrShort) {
		return cmp.Or(err, ErrChanged) // it is longer
	}
	return nil
}

func (r *retrying) List(ctx context.Context, folder string) (files []File, err error) {
	folder = strings.TrimSuffix(folder, "/")
	err = r.try(ctx, "list", cmp.Or(folder, "."), func() (err error) {
		files, err = r.backend.List(ctx, folder)
		return err
	})
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return files, err
}

func (r *retrying) Delete(ctx context.Context, name string) error {
	return r.try(ctx, "delete", name, func() error { return r.backend.Delete(ctx, name) })
}
