package segment

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
)

// pieceBytes is the size of a Builder's buffers. One that grew would be copied again and again.
const pieceBytes = 128 << 10

// A Builder encodes rising ranks as they come. The zero Builder is ready, and
// keeps its buffers from one segment to the next.
type Builder struct {
	pending       [chunkRanks]uint64
	waiting       int // ranks in pending
	count, digest uint64
	index         []byte
	pieces        [][]byte // of the chunks, with spare ones past the length
	dataBytes     int
}

// Add appends the ranks base+offsets[i], which must go on rising.
func (b *Builder) Add(base uint64, offsets []uint32) {
	for len(offsets) > 0 {
		room := b.pending[b.waiting:]
		n := min(len(room), len(offsets))
		for i, offset := range offsets[:n] {
			room[i] = base + uint64(offset)
		}
		b.waiting, offsets = b.waiting+n, offsets[n:]
		if b.waiting == chunkRanks {
			b.flush()
		}
	}
}

// AddRanks appends ranks, which must go on rising.
func (b *Builder) AddRanks(ranks []uint64) {
	for len(ranks) > 0 {
		if b.waiting == 0 && len(ranks) >= chunkRanks {
			b.encode(ranks[:chunkRanks])
			ranks = ranks[chunkRanks:]
			continue
		}
		n := copy(b.pending[b.waiting:], ranks)
		b.waiting, ranks = b.waiting+n, ranks[n:]
		if b.waiting == chunkRanks {
			b.flush()
		}
	}
}

func (b *Builder) flush() {
	b.encode(b.pending[:b.waiting])
	b.waiting = 0
}

func (b *Builder) encode(ranks []uint64) {
	piece := b.pieceWithRoom()
	start := len(*piece)
	*piece = appendChunk(isa.Best(), *piece, ranks)
	encoded := (*piece)[start:]
	b.dataBytes += len(encoded)
	b.digest += Digest(ranks)
	b.index = le.AppendUint64(b.index, ranks[0])
	b.index = le.AppendUint32(b.index, uint32(b.dataBytes))
	b.index = le.AppendUint32(b.index, checksum(encoded))
	b.count += uint64(len(ranks))
}

// pieceWithRoom returns the piece that the next chunk goes in.
func (b *Builder) pieceWithRoom() *[]byte {
	used := len(b.pieces)
	if used > 0 && len(b.pieces[used-1])+maxChunkBytes <= pieceBytes {
		return &b.pieces[used-1]
	}
	b.pieces = slices.Grow(b.pieces, 1)[:used+1]
	b.pieces[used] = slices.Grow(b.pieces[used][:0], pieceBytes)
	return &b.pieces[used]
}

// Reset forgets the ranks added so far.
func (b *Builder) Reset() {
	*b = Builder{index: b.index[:0], pieces: b.pieces[:0]}
}

// Finish returns the segment of r, which must hold all the ranks added, and
// resets the Builder.
func (b *Builder) Finish(r lattice.Range, producer string) (*Segment, error) {
	defer b.Reset()
	if b.waiting > 0 {
		b.flush()
	}
	length := headerLen + len(producer) + len(b.index) + b.dataBytes
	if length > MaxBytes || len(producer) > MaxProducer {
		return nil, fmt.Errorf("segment %v by %q takes %d bytes, past the limit of %d: use smaller blocks", r, producer, length, MaxBytes)
	}
	header := make([]byte, headerLen, headerLen+len(producer))
	le.PutUint16(header[codecAt:], codecEliasFano)
	le.PutUint16(header[producerLenAt:], uint16(len(producer)))
	le.PutUint64(header[loAt:], r.Lo)
	le.PutUint64(header[hiAt:], r.Hi)
	le.PutUint64(header[countAt:], b.count)
	le.PutUint64(header[digestAt:], b.digest)
	le.PutUint32(header[lengthAt:], uint32(length))
	le.PutUint32(header[indexSumAt:], checksum(b.index))
	header = append(header, producer...)
	le.PutUint32(header[headerSumAt:], checksum(header[codecAt:]))
	// Unlike Concat, Join does not clear the room first.
	return Parse(bytes.Join(append([][]byte{header, b.index}, b.pieces...), nil), "memory")
}
