package shard

import (
	"context"
	"math"
	"os"
	"runtime"
	"runtime/debug"
)

// growingMapBytes of addresses are set aside for a file that grows, so that it is mapped
// once. What lies past them is read by system calls.
const growingMapBytes = min(1<<32, math.MaxInt/4)

// A file is a segment.File on this machine. It is read without bbolt, which trusts its
// pages and takes a lock. The garbage collector closes it, since a segment may be in
// use long after its shard has been replaced.
type file struct {
	path   string
	handle *os.File // nil if all of the file is mapped
	mapped []byte   // may be nil
}

func newFile(path string, handle *os.File, mapBytes int64) *file {
	f := &file{path: path, handle: handle, mapped: mapFile(handle, int(min(mapBytes, math.MaxInt/4)))}
	if f.mapped != nil {
		runtime.AddCleanup(f, unmap, f.mapped)
	}
	return f
}

// createFile makes one that will grow.
func createFile(path string) (*file, error) {
	handle, err := openShared(path, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	return newFile(path, handle, growingMapBytes), nil
}

// openFile keeps no handle beside a map, since a database may have more shards than a
// process may have handles.
func openFile(path string, size int64) (*file, error) {
	handle, err := openShared(path, os.O_RDONLY)
	if err != nil {
		return nil, blamePath(path, err)
	}
	f := newFile(path, handle, size)
	if int64(len(f.mapped)) < size {
		return f, nil
	}
	f.handle = nil
	return f, handle.Close()
}

func (f *file) String() string { return f.path }

// Mapped implements segment.Mapped.
func (f *file) Mapped() []byte { return f.mapped }

// ReadAt implements segment.File.
func (f *file) ReadAt(_ context.Context, p []byte, offset int64) (err error) {
	if f.copyMapped(p, offset) {
		return nil
	}
	handle := f.handle
	if handle == nil {
		handle, err = os.Open(f.path)
		if err != nil {
			return blamePath(f.path, err)
		}
		defer handle.Close() //nolint:errcheck // only read
	}
	_, err = handle.ReadAt(p, offset)
	return blamePath(f.path, err)
}

// copyMapped fails at a memory fault, whose cause a plain read then gives.
func (f *file) copyMapped(p []byte, offset int64) (copied bool) {
	if offset+int64(len(p)) > int64(len(f.mapped)) {
		return false
	}
	defer func(before bool) {
		debug.SetPanicOnFault(before)
		_ = recover()
	}(debug.SetPanicOnFault(true))
	copy(p, f.mapped[offset:])
	runtime.KeepAlive(f)
	return true
}
