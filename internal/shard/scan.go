package shard

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// scanBytes are asked for at once when a shard is read whole.
const scanBytes = 1 << 20

// A stream is a segment.File that is read once, in order, and summed on the way.
type stream struct {
	fmt.Stringer
	reader io.Reader
	at     int64
	failed error // the file itself, and not just a segment
}

func (s *stream) ReadAt(_ context.Context, p []byte, offset int64) error {
	if offset < s.at {
		return failure.Damaged("%v: two of its segments overlap", s.Stringer)
	}
	if s.failed == nil {
		_, s.failed = io.CopyN(io.Discard, s.reader, offset-s.at)
	}
	if s.failed == nil {
		_, s.failed = io.ReadFull(s.reader, p)
	}
	s.at = offset + int64(len(p))
	return s.failed
}

// A visitor is given each segment with its checksums tested, or else its damage.
type visitor func(located Located, loaded *segment.Segment, damage error)

// scan reads a file up to end, and returns its checksum.
func scan(ctx context.Context, file segment.File, end int64, segments []Located, visit visitor) (uint32, error) {
	sum := crc32.New(castagnoli)
	buffered := bufio.NewReaderSize(io.NewSectionReader(readerAt{ctx, file}, 0, end), int(min(end, scanBytes)))
	in := &stream{Stringer: file, reader: io.TeeReader(buffered, sum)}
	byOffset := func(a, b Located) int { return cmp.Compare(a.Offset, b.Offset) }
	for _, located := range slices.SortedFunc(slices.Values(segments), byOffset) {
		loaded, err := segment.Read(ctx, in, located.Offset, located.Info)
		if err := cmp.Or(in.failed, ctx.Err()); err != nil {
			return 0, err
		}
		visit(located, loaded, err)
	}
	err := in.ReadAt(ctx, nil, end)
	return sum.Sum32(), err
}

// checkBytes scans a shard, and holds it against its footer's checksum if it has one.
func (s *Shard) checkBytes(ctx context.Context, segments []Located, visit visitor) error {
	if !s.hasFooter() {
		_, err := scan(ctx, s.direct(), s.Bytes, segments, visit)
		return s.blame(err)
	}
	sum, err := scan(ctx, s.direct(), s.Bytes-footerLen, segments, visit)
	if err != nil {
		return s.blame(err)
	}
	_, want, err := s.readFooter(ctx)
	if err == nil && sum != want {
		err = failure.Damaged("the file fails its checksum")
	}
	return s.blame(err)
}

// Check reads a shard whole, and decodes some segments of it. It calls sound for each one
// that matches its count and digest, and returns the first damage.
func (s *Shard) Check(ctx context.Context, segments []Located, sound func(*segment.Segment)) error {
	var first error
	err := s.checkBytes(ctx, segments, func(_ Located, loaded *segment.Segment, damage error) {
		if damage == nil {
			damage = loaded.Verify(ctx)
		}
		if damage == nil {
			sound(loaded)
		}
		first = cmp.Or(first, s.blame(damage))
	})
	if err != nil && !errors.Is(err, failure.ErrDamaged) {
		return err
	}
	if err = cmp.Or(first, err); err != nil || s.Unsealed || s.hasFooter() {
		return err
	}
	_, err = s.readContents(ctx) // no checksum of the whole covers them
	return s.blame(err)
}

// Reader returns the bytes of a shard.
func (s *Shard) Reader(ctx context.Context) io.ReaderAt { return readerAt{ctx, s.direct()} }

// readerAt is a segment.File for code that knows no context.
type readerAt struct {
	ctx  context.Context
	file segment.File
}

func (r readerAt) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.file.ReadAt(r.ctx, p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}
