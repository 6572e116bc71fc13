// Package shard keeps segments in bbolt files. A shard is open while one process appends
// to it. Then it is sealed: it gains a list of its contents, and never changes again.
// docs/format.md gives the layout.
package shard

import (
	"context"
	"math"
	"regexp"
	"sync/atomic"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/segment"
)

var (
	sealedName = regexp.MustCompile(`^(shard-|shards/)[0-9a-f]{16}\.db$`) // format 2 has the folder
	openName   = regexp.MustCompile(`^open-[0-9a-f]{16}\.db$`)
)

// IsSealedName reports whether a file has the name of a sealed shard.
func IsSealedName(name string) bool { return sealedName.MatchString(name) }

// IsOpenName reports whether a file has the name of an open shard.
func IsOpenName(name string) bool { return openName.MatchString(name) }

// NewSealedName returns a name that no shard has had.
func NewSealedName() string { return "shard-" + record.NewID() + ".db" }

// NewOpenName is NewSealedName for an open shard.
func NewOpenName() string { return "open-" + record.NewID() + ".db" }

// A Label says whose results a shard holds.
type Label struct {
	Format int    `json:"format"`
	Search string `json:"search"`
	lattice.Board
	BlockSize uint64 `json:"block_size"` // of the latest plan
	// Stamp rises when a repair finds that results were or may be wrong. A shard has the
	// stamp that its database had when the shard was begun.
	Stamp int `json:"stamp,omitempty"`
}

// A Shard is a file of segments, as an index lists it.
type Shard struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
	Stamp int    `json:"stamp"`
	// Unsealed means that it has no list of contents: it is open, or of format 1.
	Unsealed bool `json:"-"`

	files *Files
	file  atomic.Pointer[segment.File] // once it has been opened
}

func (s *Shard) String() string { return place.Join(s.files.place.String(), s.Name) }

// A Located segment lies at an offset of a shard.
type Located struct {
	segment.Info
	Offset int64 `json:"offset"`
}

// An Entry is a segment in a shard.
type Entry struct {
	Located
	Shard  *Shard
	opened atomic.Pointer[segment.Segment]
}

// Possible reports whether an entry can be acted on without harm. The segment's own
// header tells whether it is true.
func (e *Entry) Possible() bool {
	ranksFit := e.Lo < e.Hi && e.Hi <= math.MaxInt64 && e.Count <= min(e.Len(), e.Bytes)
	bytesFit := e.Bytes <= segment.MaxBytes && e.Offset >= 0 && e.Offset <= e.Shard.Bytes-int64(e.Bytes)
	return ranksFit && bytesFit && len(e.Producer) <= segment.MaxProducer
}

// Opened returns the segment if Find has opened it, or else nil.
func (e *Entry) Opened() *segment.Segment { return e.opened.Load() }

// Find makes an entry the segment.Finder of its own range.
func (e *Entry) Find(ctx context.Context, _ uint64) (*segment.Segment, error) {
	if opened := e.Opened(); opened != nil {
		return opened, nil
	}
	opened, err := segment.Open(ctx, e.Shard.open(), e.Offset, e.Info)
	if err == nil {
		e.opened.Store(opened)
	}
	return opened, err
}

// Load returns the whole segment in memory, with its checksums tested. It goes past every cache.
func (e *Entry) Load(ctx context.Context) (*segment.Segment, error) {
	if !e.Shard.Unsealed {
		return segment.Read(ctx, e.Shard.direct(), e.Offset, e.Info)
	}
	found, err := e.Find(ctx, e.Lo)
	if err != nil {
		return nil, err
	}
	return found.Load(ctx)
}

// Files are the shards in one place.
type Files struct {
	place   place.Place
	extents extents
}

// In returns the shards of a place. It does no I/O.
func In(p place.Place) *Files {
	files := &Files{place: p}
	files.extents.kept.SetLimit(cacheBytes)
	return files
}

// Shard returns the sealed shard of a name and size. It does no I/O.
func (f *Files) Shard(name string, bytes int64, stamp int) *Shard {
	return &Shard{Name: name, Bytes: bytes, Stamp: stamp, files: f}
}

func (s *Shard) direct() placeFile { return placeFile{s.files.place, s.Name} }

// open returns the file to look segments up in: mapped if it is here, and else cached.
func (s *Shard) open() segment.File {
	if opened := s.file.Load(); opened != nil {
		return *opened
	}
	var file segment.File
	if place.IsRemote(s.files.place.String()) {
		file = s.files.extents.cache(s.direct(), s.Bytes)
	} else if mapped, err := openWhole(s.direct(), s.Bytes); err == nil {
		file = mapped
	} else {
		return s.direct() // the place tells a file that is missing from a directory that is away
	}
	s.file.CompareAndSwap(nil, &file)
	return *s.file.Load()
}
