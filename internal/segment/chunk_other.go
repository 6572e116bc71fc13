//go:build !amd64 || purego

package segment

import "github.com/chomp-cluster/chomp/internal/isa"

func (c *chunk) scatter(_ isa.Set, set []uint64, origin, span uint64) {
	c.scatterGo(set, origin, span)
}
