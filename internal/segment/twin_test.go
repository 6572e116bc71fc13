package segment

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/segment/isa"
)

// Bytes that pass their checksum may still be no chunk that the encoder writes.
func TestAMalformedChunkIsScatteredOnlyInsideTheSet(t *testing.T) {
	const margin = 1 << 15 // words: as far as the assembly can index
	random := rand.New(rand.NewPCG(8, 8))
	memory := make([]uint64, 3*margin)
	for range 300 {
		count := 1 + random.IntN(chunkRanks)
		highs := make([]byte, (count+random.IntN(1<<random.IntN(16))+63)/64*8)
		for _, bit := range random.Perm(8 * len(highs))[:count] {
			highs[bit/8] |= 1 << (bit % 8)
		}
		encoded := []byte{1}
		for range count {
			encoded = append(encoded, byte(random.Uint32()))
		}
		encoded = append(encoded, highs...)
		first := random.Uint64() >> random.IntN(64)
		origin := first + random.Uint64N(2000) - 1000
		span := 1 + random.Uint64N(1<<random.IntN(22))
		end := margin + (span+63)/64

		for _, use := range isa.Supported() {
			var c chunk
			if !c.reset(encoded, first, count) {
				t.Fatal("the chunk is refused, so nothing is tested")
			}
			c.skipTo(origin)
			c.scatter(use, memory[margin:end], origin, span)
			clear(memory[margin:end])
			if slices.Max(memory) != 0 || c.read > count {
				t.Fatalf("%v leaves a span of %d, or reads %d of %d ranks", use, span, c.read, count)
			}
		}
	}
}

func TestScatterStopsAndGoesOnAnywhereInAChunk(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 9))
	for range 400 {
		ranks := []uint64{random.Uint64N(1 << 62)}
		for widestGap := uint64(1) << random.IntN(13); len(ranks) < chunkRanks; {
			ranks = append(ranks, ranks[len(ranks)-1]+1+random.Uint64N(widestGap))
		}
		ranks = ranks[:chunkRanks-random.IntN(2)*random.IntN(chunkRanks)]
		encoded := appendChunk(isa.Go, nil, ranks)
		for _, use := range isa.Supported() {
			var c chunk
			c.reset(encoded, ranks[0], len(ranks))
			for rest := ranks; len(rest) > 0; {
				taken := 1 + random.IntN(len(rest))
				origin := rest[0] - random.Uint64N(300)
				span := rest[taken-1] + 1 - origin
				want := make([]uint64, (span+63)/64)
				for _, rank := range rest[:taken] {
					want[(rank-origin)/64] |= 1 << ((rank - origin) % 64)
				}
				got := make([]uint64, len(want))
				c.scatter(use, got, origin, span)
				rest = rest[taken:]
				if !slices.Equal(got, want) || c.read != len(ranks)-len(rest) {
					t.Fatalf("%v is wrong on %d ranks in a span of %d, with %d left", use, taken, span, len(rest))
				}
			}
		}
	}
}

func TestReadKeepsInsideABufferOfAnyLength(t *testing.T) {
	const untouched = 1<<64 - 1
	random := rand.New(rand.NewPCG(9, 9))
	for _, gapBits := range []int{1, 8, 13, 17} {
		want, whole := randomRanks(random, 0, 3*chunkRanks, gapBits)
		s := build(t, whole, want)
		for _, use := range isa.Supported() {
			cursor := NewCursor(t.Context(), s, use)
			cursor.Seek(whole.Lo)
			for rest := want; len(rest) > 0; {
				room := 1 + random.IntN(150)
				buffer := slices.Repeat([]uint64{untouched}, room+decodeSlack)
				n, err := cursor.Read(buffer[:room], whole.Hi)
				if err != nil || n == 0 || !slices.Equal(buffer[:n], rest[:n]) || slices.Min(buffer[room:]) != untouched {
					t.Fatalf("%v, gaps of %d bits, room for %d: read %d ranks (%v) into %v", use, gapBits, room, n, err, buffer)
				}
				rest = rest[n:]
			}
		}
	}
}
