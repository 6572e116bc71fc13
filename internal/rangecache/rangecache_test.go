package rangecache

import (
	"testing"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

func TestCacheKeepsTheLatestWithinItsLimit(t *testing.T) {
	var cache Cache[string]
	cache.SetLimit(3 * (100 + cacheEntryBytes))
	for i, value := range []string{"a", "b", "c", "d"} {
		cache.Add(lattice.Range{Lo: uint64(10 * i), Hi: uint64(10*i + 10)}, value, 100)
		cache.At(5)
	}
	for i, want := range []string{"a", "", "c", "d"} {
		if got := cache.At(uint64(10*i + 9)); got != want {
			t.Errorf("range %d: got %q, want %q", i, got, want)
		}
	}
}
