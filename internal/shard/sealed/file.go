package sealed

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/rangecache"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
)

const (
	// cacheBytes of what has been read are kept. A look-up then costs no request for
	// a segment's index, and a batch none for what it has asked ahead.
	cacheBytes = 64 << 20
	// A scan doubles its reads from firstScanRead up to longestRead.
	firstScanRead, longestRead = 64 << 10, 1 << 20
	// fileBits is the room of each file among the addresses of the cache.
	fileBits = 40
)

// files reads the shards of a store by range. Every request is costly, so each is
// kept, and none is made twice at once.
type files struct {
	place    place.Place
	extents  rangecache.Cache[extent]
	segments rangecache.Cache[opened] // by rank
	flights  singleflight.Group

	mu     sync.Mutex
	byName map[string]*file
}

type extent struct {
	offset int64
	bytes  []byte
	// continues means that a read ran into it from the one before. A look-up may do that
	// once, at the end of a segment's index, and a scan does it again.
	continues bool
}

type opened struct {
	*segment.Segment
	from *file
}

// A file is a sealed shard as a segment.File.
type file struct {
	place  place.Place
	name   string
	failed atomic.Bool // so it is not waited for again
	// These are set if it is cached.
	files *files
	base  uint64
	size  int64
}

func newFiles(p place.Place) *files {
	f := &files{place: p, byName: map[string]*file{}}
	f.extents.SetLimit(cacheBytes)
	f.segments.SetLimit(cacheBytes / 4)
	return f
}

func (c *files) file(s *Shard) *file {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName[s.Name] == nil {
		c.byName[s.Name] = &file{place: c.place, name: s.Name, files: c, base: uint64(len(c.byName)+1) << fileBits, size: s.Bytes}
	}
	return c.byName[s.Name]
}

func (c *files) open(ctx context.Context, e Entry) (*segment.Segment, error) {
	f := c.file(e.Shard)
	if known := c.segments.At(e.Lo); known.from == f && known.Range == e.Range {
		return known.Segment, nil
	}
	s, err := segment.Open(ctx, f, e.Offset, e.Info)
	if err == nil {
		c.segments.Add(e.Range, opened{s, f}, e.Bytes/1024)
	}
	return s, err
}

func (f *file) String() string { return shard.Join(f.place.String(), f.name) }

// ReadAt implements segment.File.
func (f *file) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if f.files == nil || len(p) > longestRead || len(p) == 0 || offset+int64(len(p)) > min(f.size, 1<<fileBits) {
		return f.read(ctx, p, offset)
	}
	// Only what is lacking is fetched, since an extent evicts those that it overlaps.
	for ahead := 0; len(p) > 0; {
		kept := f.files.extents.At(f.base + uint64(offset))
		if kept.bytes == nil {
			var err error
			kept, err = f.fetch(ctx, offset, max(len(p), int(min(int64(ahead), f.size-offset))), ahead > 0)
			if err != nil {
				return err
			}
		}
		n := copy(p, kept.bytes[offset-kept.offset:])
		p, offset, ahead = p[n:], offset+int64(n), 1
		if kept.continues {
			ahead = min(max(2*len(kept.bytes), firstScanRead), longestRead)
		}
	}
	return nil
}

func (f *file) read(ctx context.Context, p []byte, offset int64) error {
	waits := lateFileWaits
	if f.failed.Load() {
		waits = nil
	}
	err := readWaiting(ctx, f.place, f.name, p, offset, waits)
	f.failed.Store(errors.Is(err, failure.ErrDamaged))
	return err
}

func (f *file) fetch(ctx context.Context, offset int64, length int, continues bool) (extent, error) {
	r := lattice.Range{Lo: f.base + uint64(offset), Hi: f.base + uint64(offset) + uint64(length)}
	return once(ctx, &f.files.flights, r.String(), func(ctx context.Context) (extent, error) {
		read := extent{offset, make([]byte, length), continues}
		if err := f.read(ctx, read.bytes, offset); err != nil {
			return extent{}, err
		}
		f.files.extents.Add(r, read, uint64(length))
		return read, nil
	})
}

// once shares a request among all who want it. One who gives up does not end it for the others.
func once[T any](ctx context.Context, flights *singleflight.Group, key string, request func(context.Context) (T, error)) (value T, err error) {
	select {
	case result := <-flights.DoChan(key, func() (any, error) { return request(context.WithoutCancel(ctx)) }):
		return result.Val.(T), result.Err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}
