package segment

import (
	"math/bits"
	"slices"

	"github.com/chomp-cluster/chomp/internal/segment/isa"
)

// maxLowBytes lets one 8-byte load fetch any low part.
const maxLowBytes = 7

// decodeSlack is the room past its ranks that lets a word be decoded in whole vectors.
const decodeSlack = 8

// maxHighBits bounds the high parts of a chunk whose low parts could be wider:
// past about nine bits a rank, one more low byte takes less room.
const maxHighBits = chunkRanks * 16

// A chunk reads up to chunkRanks ranks in Elias-Fano form. Each rank, less the
// first, is split in two. The low parts are whole bytes, side by side. The high
// part of the i-th rank sets bit high+i of a bit string. Decoding then has no
// branch that depends on a gap, and a seek skips whole words of that string.
//
// The zero chunk is empty.
type chunk struct {
	lows    []byte // the low parts, then the highs, so a wide load stays inside
	highs   []byte // a whole number of words
	first   uint64
	count   int
	width   int    // of a low part, in bytes
	lowMask uint64 // of a low part

	read     int    // ranks already read
	word     uint64 // the unread bits of the current word of highs
	nextWord int    // byte offset of the word after it
}

// appendChunk encodes rising ranks, with the low width that takes least room.
func appendChunk(use isa.Set, dst []byte, ranks []uint64) []byte {
	first, n := ranks[0], uint64(len(ranks))
	highBytes := func(width uint64) uint64 { return ((ranks[n-1]-first)>>(8*width) + n + 63) / 64 * 8 }
	width := uint64(1)
	for width < maxLowBytes && n+highBytes(width+1) < highBytes(width) {
		width++
	}
	start, size := len(dst), int(1+n*width+highBytes(width))
	dst = slices.Grow(dst, size)[:start+size]
	dst[start] = byte(width)
	lows, highs := dst[start+1:], dst[start+1+int(n*width):]
	if width <= 2 {
		pack(use, lows, highs, ranks, width)
		return dst
	}
	for i, rank := range ranks {
		le.PutUint64(lows[uint64(i)*width:], rank-first)
	}
	clear(highs)
	for i, rank := range ranks {
		bit := (rank-first)>>(8*width&63) + uint64(i)
		highs[bit/8] |= 1 << (bit % 8)
	}
	return dst
}

// packGo is the encoding loop for low parts of one or two bytes, which is nearly all.
// It gives each high bit a byte at first, so that no rank waits for the one before.
func packGo(lows, highs []byte, ranks []uint64, width uint64) {
	var marks [maxHighBits]byte
	first := ranks[0]
	if width == 1 {
		lows = lows[:len(ranks)]
		for i, rank := range ranks {
			lows[i], marks[((rank-first)>>8+uint64(i))%maxHighBits] = byte(rank-first), 1
		}
	} else {
		var parts [2 * chunkRanks]byte
		for i, rank := range ranks {
			le.PutUint16(parts[2*(uint(i)%chunkRanks):], uint16(rank-first))
			marks[((rank-first)>>16+uint64(i))%maxHighBits] = 1
		}
		copy(lows, parts[:2*len(ranks)])
	}
	const gather = 0x0102040810204080 // moves bit 0 of each byte into the top byte
	for i := range highs {
		highs[i] = byte(le.Uint64(marks[8*uint(i)%maxHighBits:]) * gather >> 56)
	}
}

// reset points c at an encoded chunk of count ranks, and reports whether it is
// well enough formed to be read without leaving its bytes.
func (c *chunk) reset(encoded []byte, first uint64, count int) bool {
	*c = chunk{}
	if len(encoded) == 0 {
		return false
	}
	width, lows := int(encoded[0]), encoded[1:]
	if width < 1 || width > maxLowBytes || len(lows) <= count*width || (len(lows)-count*width)%8 != 0 {
		return false
	}
	highs, ones := lows[count*width:], 0
	for rest := highs; len(rest) >= 8; rest = rest[8:] {
		ones += bits.OnesCount64(le.Uint64(rest))
	}
	if ones != count {
		return false
	}
	*c = chunk{lows: lows, highs: highs, first: first, count: count, width: width, lowMask: 1<<(8*width) - 1}
	return true
}

// refill moves to a word with an unread rank, and reports whether there is one.
func (c *chunk) refill() bool {
	for c.word == 0 {
		if c.nextWord == len(c.highs) {
			return false
		}
		c.word = le.Uint64(c.highs[c.nextWord:])
		c.nextWord += 8
	}
	return true
}

// rank returns the i-th rank, given its bit in the current word.
func (c *chunk) rank(i, bit int) uint64 {
	high := uint64((c.nextWord-8)*8 + bit - i)
	return c.first + (high<<(8*c.width&63) | le.Uint64(c.lows[i*c.width:])&c.lowMask)
}

// lastOfWord returns the last rank of the current word, which has so many unread.
func (c *chunk) lastOfWord(ones int) uint64 { return c.rank(c.read+ones-1, bits.Len64(c.word)-1) }

// skipTo passes the ranks below target.
func (c *chunk) skipTo(target uint64) {
	high := (target - min(target, c.first)) >> (8 * c.width & 63)
	// No rank has a high part greater than the number of zeros up to its bit.
	passable := func(end int) bool {
		return uint64((c.nextWord-8)*8+end-c.read-bits.OnesCount64(c.word<<((64-end)&63))) < high
	}
	for c.refill() && passable(64) {
		c.read, c.word = c.read+bits.OnesCount64(c.word), 0
	}
	end := bits.TrailingZeros64(c.word)
	for step := 32; step > 0; step /= 2 {
		if end+step < 64 && passable(end+step) {
			end += step
		}
	}
	rest := c.word &^ (1<<end - 1)
	c.read, c.word = c.read+bits.OnesCount64(c.word^rest), rest
	for c.refill() && c.rank(c.read, bits.TrailingZeros64(c.word)) < target {
		c.read, c.word = c.read+1, c.word&(c.word-1)
	}
}

// decode reads ranks below limit into out, and returns how many.
func (c *chunk) decode(use isa.Set, out []uint64, limit uint64) int {
	n := 0
	for n < len(out) && c.refill() {
		if ones := bits.OnesCount64(c.word); c.width <= 2 && ones <= len(out)-n && c.lastOfWord(ones) < limit {
			base := c.first + uint64((c.nextWord-8)*8-c.read)<<(8*c.width&63)
			decodeWord(use, out[n:], c.lows[c.width*c.read:], c.width, c.word, base)
			n, c.read, c.word = n+ones, c.read+ones, 0
		}
		for ; n < len(out) && c.word != 0; n++ {
			rank := c.rank(c.read, bits.TrailingZeros64(c.word))
			if rank >= limit {
				return n
			}
			out[n], c.read, c.word = rank, c.read+1, c.word&(c.word-1)
		}
	}
	return n
}

// decodeWordGo puts at the front of out one rank for each bit of a word of high parts. The
// low parts are one or two bytes each. Its twins may overwrite the rest of out.
func decodeWordGo(out []uint64, lows []byte, width int, word, base uint64) {
	out = out[:bits.OnesCount64(word)]
	if width == 1 {
		for i, low := range lows[:len(out)] {
			out[i] = base + uint64(bits.TrailingZeros64(word)-i)<<8 + uint64(low)
			word &= word - 1
		}
		return
	}
	for i := range out {
		out[i] = base + uint64(bits.TrailingZeros64(word)-i)<<16 + uint64(le.Uint16(lows[2*i:]))
		word &= word - 1
	}
}

// scatterGo reads the ranks below origin+span, and sets bit rank-origin of each.
func (c *chunk) scatterGo(set []uint64, origin, span uint64) {
	lows, width, lowMask, shift, offset := c.lows, c.width, c.lowMask, uint(8*c.width)&63, c.first-origin
	for c.refill() {
		word, read, base := c.word, c.read, (c.nextWord-8)*8
		for ; word != 0; word, read = word&(word-1), read+1 {
			high := uint64(base + bits.TrailingZeros64(word) - read)
			bit := offset + (high<<shift | le.Uint64(lows[read*width:])&lowMask)
			if bit >= span {
				c.word, c.read = word, read
				return
			}
			set[bit/64] |= 1 << (bit % 64)
		}
		c.word, c.read = 0, read
	}
}
