//go:build (amd64 || arm64) && !purego

package segment

import "math/bits"

const (
	// fewestInBatch fill one vector.
	fewestInBatch = 16
	// The assembly sets bits in units of this size, and gives each unit a 16-bit index.
	unitBits    = 32
	widestBatch = unitBits << 16
)

// A batch is consecutive ranks of a chunk whose low parts are one byte, laid out for the
// assembly. Its i-th rank is base + (place-i)<<8 + lows[i], where place is that of the
// set bit number skip+i of highs.
type batch struct {
	highs, lows *byte
	skip, count int
	base        uint64
}

// takeBatch reads the ranks below origin+span as a batch that counts from origin. If they
// make none, it leaves them unread.
func (c *chunk) takeBatch(origin, span uint64) (batch, bool) {
	if c.width != 1 || span > widestBatch || !c.refill() {
		return batch{}, false
	}
	read, word, nextWord := c.read, c.word, c.nextWord
	if c.last() < origin+span {
		c.read, c.word, c.nextWord = c.count, 0, len(c.highs)
	} else {
		c.skipTo(origin + span)
	}
	if c.read-read < fewestInBatch {
		c.read, c.word, c.nextWord = read, word, nextWord
		return batch{}, false
	}
	highs := c.highs[nextWord-8:]
	return batch{
		highs: &highs[0],
		lows:  &c.lows[read],
		skip:  bits.OnesCount64(le.Uint64(highs) ^ word),
		count: c.read - read,
		base:  c.first - origin + uint64((nextWord-8)*8-read)<<8,
	}, true
}

// last returns the chunk's last rank, or more if its last word is empty.
func (c *chunk) last() uint64 {
	high := 8*len(c.highs) - bits.LeadingZeros64(le.Uint64(c.highs[len(c.highs)-8:])) - c.count
	return c.first + uint64(high)<<8 + uint64(c.lows[c.count-1])
}

// A high part counts 256 ranks, which are eight units. These tables are in units too.
var (
	placeUnits [256][8]byte       // the places of the set bits of each byte
	indexUnits [chunkRanks]uint16 // each index
)

func init() {
	const highUnits = 256 / unitBits
	for b := range placeUnits {
		places := placeUnits[b][:0]
		for rest := uint8(b); rest != 0; rest &= rest - 1 {
			places = append(places, byte(highUnits*bits.TrailingZeros8(rest)))
		}
	}
	for i := range indexUnits {
		indexUnits[i] = uint16(highUnits * i)
	}
}
