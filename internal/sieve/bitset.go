package sieve

import "math/bits"

const (
	vectorBits = 512

	// slackWords follow the last bit of every bitset, so that whole vectors and
	// whole leaves may be read and written there.
	slackWords = leafWords + 2*vectorBits/64
)

// A bitset holds a table, one bit a rank. The bits past the table's end are
// arbitrary: the routines here overshoot freely, and never depend on them.
type bitset []uint64

// reserve makes room for n bits. It may lose the contents.
func (b *bitset) reserve(n uint64) {
	if len(*b) < Words(n) {
		b.grow(n)
	}
}

// grow is apart from reserve so that reserve is inlined.
func (b *bitset) grow(n uint64) {
	words := Words(n)
	*b = newWords(words + words/8)
}

func (b bitset) set(bit uint64) { b[bit/64] |= 1 << (bit % 64) }

func setAllGo(b bitset, ranks []uint32, offset uint64) {
	for _, rank := range ranks {
		b.set(offset + uint64(rank))
	}
}

// setFrom sets the bits from first to last, and the rest of last's word.
func (b bitset) setFrom(first, last uint64) {
	for at := first; at <= last; at = at&^63 + 64 {
		b[at/64] |= ^uint64(0) << (at % 64)
	}
}

// word returns the 64 bits that start at a bit.
func (b bitset) word(bit uint64) uint64 { return funnel(b[bit/64], b[bit/64+1], bit) }

func funnel(low, high, shift uint64) uint64 { return low>>(shift%64) | high<<1<<(^shift%64) }

// orGo sets the first n bits of dst to the OR of a and b, each from its offset.
// dst may be a itself when aOffset is 0.
func orGo(dst, a bitset, aOffset uint64, b bitset, bOffset, n uint64) {
	dst = dst[:(n+63)/64]
	a, b = a[aOffset/64:][:len(dst)+1], b[bOffset/64:][:len(dst)+1]
	if bOffset%64 == 0 {
		for i := range dst {
			dst[i] = funnel(a[i], a[i+1], aOffset) | b[i]
		}
		return
	}
	for i := range dst {
		dst[i] = funnel(a[i], a[i+1], aOffset) | funnel(b[i], b[i+1], bOffset)
	}
}

// appendTailsGo extends a table of n bits with its own last tails[0] bits, then
// its last tails[1] bits, and so on.
func appendTailsGo(table bitset, n uint64, tails []uint64) {
	end := n
	for _, length := range tails {
		used := end % 64
		table[end/64] = table[end/64]&(1<<used-1) | table.word(n-length)<<used
		from := n - length + 64 - used
		dst := table[end/64+1 : (end+length+63)/64]
		src := table[from/64:][:len(dst)+1]
		for i := range dst {
			dst[i] = funnel(src[i], src[i+1], from)
		}
		end += length
	}
}

// A rowScan walks rows of bits that follow one another in a mask: the last rows of
// a two-row table, or any slices that have stopped growing.
type rowScan struct {
	offset   uint64 // of the current row in the mask
	length   uint64 // of the current row
	growth   uint64 // from one row to the next: 1 or 0
	end      uint64 // the offset past the last row
	from, to uint64 // the columns to look at; from is whole words, and in the row
}

// nextOpenGo moves to the first row, from the current one on, with a column that
// is clear in both mask and shadow, and returns that column. If there is none,
// offset reaches end.
func (r *rowScan) nextOpenGo(mask, shadow bitset) (column uint64) {
	offset, length := r.offset, r.length
	for ; offset < r.end; offset, length = offset+length, length+r.growth {
		n := min(length, r.to)
		for at := r.from; at < n; at += 64 {
			// A full word gives 64, and so goes on to the next.
			clearBit := uint64(bits.TrailingZeros64(^(mask.word(offset+at) | shadow[at/64])))
			if clearBit < min(64, n-at) {
				r.offset, r.length = offset, length
				return at + clearBit
			}
		}
	}
	r.offset, r.length = offset, length
	return 0
}

// nextClear returns the first clear bit from a bit on. There must be one.
func (b bitset) nextClear(bit int) int {
	for {
		if rest := ^b[bit/64] >> (bit % 64); rest != 0 {
			return bit + bits.TrailingZeros64(rest)
		}
		bit = bit&^63 + 64
	}
}

// newWords returns at least n clear words, aligned to a vector.
func newWords(n int) []uint64 {
	words := make([]uint64, (n+63)&^63) // Go aligns such sizes
	preferHugePages(words)
	return words
}

// isFull reports whether n bits from an offset are all set. They must end in a later
// word than they start. It looks from the end, where a mask is most often clear.
func (b bitset) isFull(offset, n uint64) bool {
	words := b[offset/64 : (offset+n)/64+1]
	if words[len(words)-1]|full<<((offset+n)%64) != full {
		return false
	}
	middle := words[1 : len(words)-1]
	for ; len(middle) >= 8; middle = middle[:len(middle)-8] {
		if w := (*[8]uint64)(middle[len(middle)-8:]); w[0]&w[1]&w[2]&w[3]&w[4]&w[5]&w[6]&w[7] != full {
			return false
		}
	}
	for _, word := range middle {
		if word != full {
			return false
		}
	}
	return words[0]|^(full<<(offset%64)) == full
}
