package shard

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// Each segment has a bucket of its own, because bbolt rewrites a leaf whole, with all its
// large neighbours.
const (
	metaBucket     = "meta"
	labelKey       = "identity"
	segmentsBucket = "segments"
	dataKey        = "data"
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// encodeValue puts JSON behind a checksum, since bbolt has none for its values.
func encodeValue(value any) []byte {
	text, _ := json.Marshal(value) // it holds only numbers and strings
	return append(le.AppendUint32(nil, crc32.Checksum(text, castagnoli)), text...)
}

// Decode reads a value that is JSON behind a checksum.
func (it Item) Decode(value any) error {
	content := it.bytes(it.size)
	if len(content) < 4 || crc32.Checksum(content[4:], castagnoli) != le.Uint32(content) {
		return failure.Damaged("a record is missing or fails its checksum")
	}
	return record.Unmarshal(content[4:], value)
}

// A Walked file is one whose pages have been read.
type Walked struct {
	// End is where the pages end.
	End int64
	// Flaw is damage to the structure. What could still be read has been.
	Flaw error
	// Torn means that a meta page is damaged, so that the newest commit may be lost.
	Torn bool
}

// Walk decodes a bbolt file's label, and passes its other values to visit, whose error is a
// flaw. The file must have the buckets, and nobody may be writing it.
func Walk(handle *os.File, label any, visit func(Item) error, buckets ...string) (Walked, error) {
	stat, err := handle.Stat()
	if err != nil {
		return Walked{}, err
	}
	newest, err := findCommit(handle)
	if err != nil {
		return Walked{}, err
	} else if stat.Size() < newest.bytes() {
		return Walked{}, failure.Damaged("%s: %d of %d bytes", CutShort, stat.Size(), newest.bytes())
	}
	labelErr := failure.Damaged("it does not say which search it belongs to")
	w := walkPages(handle, newest, buckets, func(it Item) error {
		if it.is(metaBucket, 1) && string(it.keys[1]) == labelKey {
			labelErr = it.Decode(label)
			return nil
		}
		return visit(it)
	})
	return Walked{newest.bytes(), failure.Mark(failure.ErrDamaged, w.flaw), newest.torn}, cmp.Or(w.err, labelErr)
}

// walkShard lists the segments whose headers are sound.
func walkShard(handle *os.File) (listed contents, walked Walked, err error) {
	walked, err = Walk(handle, &listed.Label, func(it Item) error {
		if !it.is(segmentsBucket, 2) || len(it.keys[1]) != 8 || string(it.keys[2]) != dataKey {
			return errors.New("it has a value that is no segment")
		}
		lo := binary.BigEndian.Uint64(it.keys[1])
		info, err := segment.ParseInfo(it.bytes(segment.MaxHeader), it.size, fmt.Sprintf("at rank %d", lo))
		if err != nil {
			return err
		} else if info.Lo != lo {
			return fmt.Errorf("segment %v is filed under rank %d", info.Range, lo)
		}
		listed.Segments = append(listed.Segments, Located{info, int64(it.at + it.offset)})
		return nil
	}, segmentsBucket)
	return listed, walked, err
}

// Walk lists an unsealed shard in a directory.
func (f *Files) Walk(name string) (Listing, error) {
	s := &Shard{Name: name, Unsealed: true, files: f}
	handle, err := openShared(s.String(), os.O_RDONLY)
	if err != nil {
		return Listing{}, s.blame(err)
	}
	defer handle.Close() //nolint:errcheck // only read
	listed, walked, err := walkShard(handle)
	if err != nil {
		return Listing{}, s.blame(err)
	}
	s.Bytes = walked.End
	listing, err := s.listing(listed)
	listing.Walked = walked
	return listing, err
}
