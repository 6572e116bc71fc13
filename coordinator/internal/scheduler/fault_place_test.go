package scheduler

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	filerecord "github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
)

const searchName = "the-search"

// places has the memoryPlace of each running test.
var places sync.Map

func init() {
	place.Register("memory", func(u *url.URL) (place.Place, error) {
		found, _ := places.Load(u.Host)
		return found.(*memoryPlace), nil
	})
}

// A memoryPlace is a place whose listing may be behind.
type memoryPlace struct {
	name string
	now  atomic.Int64

	mu       sync.Mutex
	contents map[string][]byte
	listedAt map[string]time.Duration
}

func newBucket(t *testing.T) *bucket {
	p := &memoryPlace{name: filerecord.NewID(), contents: map[string][]byte{}, listedAt: map[string]time.Duration{}}
	places.Store(p.name, p)
	t.Cleanup(func() { places.Delete(p.name) })
	return &bucket{memoryPlace: p}
}

// computed is the segment that every sound worker makes of a range, whatever its plan.
func computed(ranks lattice.Range) *segment.Segment {
	var b segment.Builder
	for rank := ranks.Lo; rank < ranks.Hi; rank++ {
		if rank%3 == 1 {
			b.Add(rank, []uint32{0})
		}
	}
	return chomptest.Value(b.Finish(ranks, "w"))
}

// put writes a sealed shard as docs/format.md has it. No reader needs bbolt's pages, which
// would take a disk to make.
func (p *memoryPlace) put(file *sealed, board lattice.Board) {
	contents := struct {
		shard.Label
		Segments []shard.Located `json:"segments"`
	}{Label: shard.Label{Search: searchName, Board: board}}
	var content []byte
	for _, ranks := range file.segments {
		s := computed(ranks)
		contents.Segments = append(contents.Segments, shard.Located{Info: s.Info, Offset: int64(len(content))})
		content = append(content, s.Encoded()...)
	}
	listed := filerecord.Encode(contents)
	content = append(content, listed...)
	sum := crc32.Checksum(content, crc32.MakeTable(crc32.Castagnoli))
	content = append(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(content, uint64(len(listed))), sum), "CHMP"...)
	if file.torn {
		content = content[:len(content)/2]
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	file.name, file.bytes = fmt.Sprintf("shard-%016x.db", len(p.listedAt)), int64(len(content))
	p.contents[file.name], p.listedAt[file.name] = content, file.visibleAt
}

func (p *memoryPlace) String() string { return "memory://" + p.name }

func (p *memoryPlace) Read(_ context.Context, name string, _ int64) ([]byte, string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	content, found := p.contents[name]
	if !found {
		return nil, "", fs.ErrNotExist
	}
	return content, string(content), nil
}

func (p *memoryPlace) ReadAt(ctx context.Context, name string, into []byte, offset int64) error {
	content, _, err := p.Read(ctx, name, 0)
	if err == nil {
		_, err = io.ReadFull(io.NewSectionReader(bytes.NewReader(content), offset, int64(len(into))), into)
	}
	return err
}

func (p *memoryPlace) Create(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	return p.Replace(ctx, name, chomptest.Value(io.ReadAll(io.NewSectionReader(content, 0, size))), "")
}

func (p *memoryPlace) Replace(_ context.Context, name string, content []byte, version string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if string(p.contents[name]) != version {
		return place.ErrChanged
	}
	p.contents[name] = content
	return nil
}

func (p *memoryPlace) Delete(_ context.Context, name string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.contents, name)
	return nil
}

func (p *memoryPlace) List(context.Context, string) (files []place.File, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, content := range p.contents {
		if p.listedAt[name] <= time.Duration(p.now.Load()) {
			files = append(files, place.File{Name: name, Size: int64(len(content))})
		}
	}
	return files, nil
}
