package shard

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// A sealed shard is its pages, its contents, and a footer: the length of the contents,
// the checksum of all that comes before the footer, and a mark.
const (
	footerLen  = 16
	footerMark = "CHMP"
)

// contents lie after the last page, where bbolt does not look. They spare a walk, which
// would take a request for each segment.
type contents struct {
	Label
	Segments []Located `json:"segments"`
}

// A Listing is what a shard holds.
type Listing struct {
	Shard   *Shard
	Label   Label
	Entries []*Entry
	Walked  // if it is not sealed
}

func (s *Shard) listing(listed contents) (Listing, error) {
	s.Stamp = listed.Stamp
	listing := Listing{Shard: s, Label: listed.Label}
	for _, located := range listed.Segments {
		e := &Entry{Located: located, Shard: s}
		if !e.Possible() {
			return Listing{}, s.blame(failure.Damaged("its list of contents is impossible"))
		}
		listing.Entries = append(listing.Entries, e)
	}
	return listing, nil
}

// Seal seals a shard that nobody is writing, where it lies in a directory. A damaged
// segment is left out. It can be done again, as after a kill.
func (f *Files) Seal(ctx context.Context, name string) (Listing, error) {
	s := f.Shard(name, 0, 0)
	path := s.String()
	handle, err := openShared(path, os.O_RDWR)
	if err != nil {
		return Listing{}, s.blame(err)
	}
	listed, size, err := seal(ctx, &file{placeFile: s.direct(), handle: handle})
	if err == nil {
		err = handle.Sync()
	}
	if err := errors.Join(s.blame(err), handle.Close()); err != nil {
		return Listing{}, writeError(path, err)
	}
	s.Bytes = size
	if IsOpenName(name) {
		s.Name = "shard-" + strings.TrimPrefix(name, "open-")
		if err := errors.Join(os.Rename(path, s.String()), place.SyncFolder(f.place.String())); err != nil {
			return Listing{}, err
		}
	}
	return s.listing(listed)
}

func seal(ctx context.Context, f *file) (listed contents, size int64, err error) {
	walkedContents, walked, err := walkShard(f.handle)
	if err != nil {
		return listed, 0, err
	}
	listed = contents{Label: walkedContents.Label, Segments: []Located{}}
	listed.Format = record.Format
	sum, err := scan(ctx, f, walked.End, walkedContents.Segments, func(located Located, _ *segment.Segment, damage error) {
		if damage == nil {
			listed.Segments = append(listed.Segments, located)
		}
	})
	if err != nil {
		return listed, 0, err
	}
	slices.SortFunc(listed.Segments, func(a, b Located) int { return cmp.Compare(a.Lo, b.Lo) })
	trailer := record.Encode(listed)
	sum = crc32.Update(sum, castagnoli, trailer)
	trailer = le.AppendUint64(trailer, uint64(len(trailer)))
	trailer = append(le.AppendUint32(trailer, sum), footerMark...)
	if err := f.handle.Truncate(walked.End); err != nil {
		return listed, 0, err
	}
	_, err = f.handle.WriteAt(trailer, walked.End)
	return listed, walked.End + int64(len(trailer)), err
}

// ErrNoFooter marks a file that does not end as a sealed shard does.
var ErrNoFooter = errors.New("it does not end as a sealed shard does")

// readFooter returns the length of the contents, and the checksum.
func (s *Shard) readFooter(ctx context.Context) (length int64, sum uint32, err error) {
	var footer [footerLen]byte
	if s.Bytes > footerLen {
		if err := s.direct().ReadAt(ctx, footer[:], s.Bytes-footerLen); err != nil {
			return 0, 0, err
		}
	}
	length = int64(le.Uint64(footer[:]))
	if string(footer[12:]) != footerMark || length < 1 || length > min(record.MaxBytes, s.Bytes-footerLen) {
		return 0, 0, failure.Mark(ErrNoFooter, s.blame(failure.Mark(failure.ErrDamaged, ErrNoFooter)))
	}
	return length, le.Uint32(footer[8:]), nil
}

// hasFooter is false for a sealed shard of format 2, whose contents end the file.
func (s *Shard) hasFooter() bool { return !s.Unsealed && !strings.Contains(s.Name, "/") }

// List reads the contents of a sealed shard, and learns its stamp.
func (s *Shard) List(ctx context.Context) (Listing, error) {
	listed, err := s.readContents(ctx)
	if err != nil {
		return Listing{}, s.blame(err)
	}
	return s.listing(listed)
}

func (s *Shard) readContents(ctx context.Context) (listed contents, err error) {
	if !s.hasFooter() {
		return s.readContentsOfFormat2(ctx)
	}
	length, _, err := s.readFooter(ctx)
	if err != nil {
		return listed, err
	}
	return listed, s.readRecord(ctx, s.Bytes-footerLen-length, length, &listed)
}

// readContentsOfFormat2 finds them after the last page, behind their length.
func (s *Shard) readContentsOfFormat2(ctx context.Context) (contents, error) {
	newest, err := findCommit(readerAt{ctx, s.direct()})
	if err != nil {
		return contents{}, err
	}
	var listed struct {
		contents
		Board lattice.Board `json:"board"` // may be absent
	}
	start := newest.bytes() + 8
	err = s.readRecord(ctx, start, s.Bytes-start, &listed)
	listed.contents.Board = listed.Board
	return listed.contents, err
}

func (s *Shard) readRecord(ctx context.Context, offset, length int64, value any) error {
	if length < 1 || length > record.MaxBytes {
		return failure.Damaged("its list of contents is missing")
	}
	content := make([]byte, length)
	if err := s.direct().ReadAt(ctx, content, offset); err != nil {
		return err
	}
	return record.Decode(content, value)
}

// Write puts a sealed shard in its place, and reads it back whole. A bad copy is deleted.
func (s *Shard) Write(ctx context.Context, content io.ReaderAt) error {
	err := s.files.place.Create(ctx, s.Name, content, s.Bytes)
	if err != nil && !errors.Is(err, place.ErrChanged) { // an earlier try may have got this far
		return err
	}
	return s.ReadBack(ctx)
}

// ReadBack holds a new copy against its checksum. A bad one is deleted.
func (s *Shard) ReadBack(ctx context.Context) error {
	err := s.checkBytes(ctx, nil, nil)
	if errors.Is(err, failure.ErrDamaged) {
		_ = s.files.place.Delete(ctx, s.Name) // if it stays, nothing lists it
	}
	return err
}
