package shard

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/rangecache"
)

const (
	// cacheBytes of what has been read from afar are kept. A batch then makes no request
	// for what it has asked ahead.
	cacheBytes = 64 << 20
	// A scan doubles its reads from firstScanRead up to longestRead.
	firstScanRead, longestRead = 64 << 10, 1 << 20
	// fileBits is the room of each file among the addresses of the cache.
	fileBits = 40
)

// A placeFile is a segment.File of which each read is one request.
type placeFile struct {
	place place.Place
	name  string
}

func (f placeFile) String() string { return place.Join(f.place.String(), f.name) }

func (f placeFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	return Blame(f.place.String(), f.name, f.place.ReadAt(ctx, f.name, p, offset))
}

// extents keeps what has been read of a remote place, and makes no request twice at once.
type extents struct {
	kept    rangecache.Cache[extent]
	flights singleflight.Group
	files   atomic.Uint64
}

type extent struct {
	offset int64
	bytes  []byte
	// inScan marks an extent that was fetched because a read ran off the end of the one
	// before. If a read runs off this one too, the file is being scanned.
	inScan bool
}

type cachedFile struct {
	placeFile
	extents *extents
	base    uint64 // among the addresses of the cache
	size    int64
}

func (x *extents) cache(f placeFile, size int64) *cachedFile {
	return &cachedFile{f, x, x.files.Add(1) << fileBits, min(size, 1<<fileBits)}
}

// ReadAt fetches only what is lacking, since an extent evicts those that it overlaps.
func (f *cachedFile) ReadAt(ctx context.Context, p []byte, offset int64) (err error) {
	if len(p) > longestRead || offset+int64(len(p)) > f.size {
		return f.placeFile.ReadAt(ctx, p, offset)
	}
	for ahead, ranOff := int64(0), false; len(p) > 0; ranOff = true {
		kept := f.extents.kept.At(f.base + uint64(offset))
		if kept.bytes == nil {
			length := max(int64(len(p)), min(ahead, f.size-offset))
			kept, err = f.fetch(ctx, offset, length, ranOff)
			if err != nil {
				return err
			}
		}
		n := copy(p, kept.bytes[offset-kept.offset:])
		p = p[n:]
		offset += int64(n)
		ahead = 0
		if kept.inScan {
			ahead = int64(min(max(2*len(kept.bytes), firstScanRead), longestRead))
		}
	}
	return nil
}

func (f *cachedFile) fetch(ctx context.Context, offset, length int64, inScan bool) (extent, error) {
	r := lattice.Range{Lo: f.base + uint64(offset), Hi: f.base + uint64(offset+length)}
	return Once(ctx, &f.extents.flights, r.String(), func(ctx context.Context) (extent, error) {
		read := extent{offset, make([]byte, length), inScan}
		if err := f.placeFile.ReadAt(ctx, read.bytes, offset); err != nil {
			return extent{}, err
		}
		f.extents.kept.Add(r, read, uint64(length))
		return read, nil
	})
}

// Once shares a request among all who want it. One who gives up does not end it for the others.
func Once[T any](ctx context.Context, flights *singleflight.Group, key string, request func(context.Context) (T, error)) (T, error) {
	select {
	case result := <-flights.DoChan(key, func() (any, error) { return request(context.WithoutCancel(ctx)) }):
		return result.Val.(T), result.Err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}
