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
	placeFile
	handle *os.File // nil if all of the file is mapped
	mapped []byte   // may be nil
}

func openFile(named placeFile, flag int, mapBytes int64) (*file, error) {
	handle, err := openShared(named.String(), flag)
	if err != nil {
		return nil, err
	}
	f := &file{named, handle, mapFile(handle, int(min(mapBytes, math.MaxInt/4)))}
	if f.mapped != nil {
		runtime.AddCleanup(f, unmap, f.mapped)
	}
	return f, nil
}

// createFile makes one that will grow.
func createFile(named placeFile) (*file, error) {
	return openFile(named, os.O_RDWR|os.O_CREATE|os.O_EXCL, growingMapBytes)
}

// openWhole keeps no handle beside a map, since a database may have more shards than a
// process may have handles.
func openWhole(named placeFile, size int64) (*file, error) {
	f, err := openFile(named, os.O_RDONLY, size)
	if err == nil && int64(len(f.mapped)) == size {
		err, f.handle = f.handle.Close(), nil
	}
	return f, err
}

// Mapped implements segment.Mapped.
func (f *file) Mapped() []byte { return f.mapped }

// ReadAt implements segment.File.
func (f *file) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if f.copyMapped(p, offset) {
		return nil
	} else if f.handle == nil {
		return f.placeFile.ReadAt(ctx, p, offset)
	}
	_, err := f.handle.ReadAt(p, offset)
	return Blame(f.place.String(), f.name, err)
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
