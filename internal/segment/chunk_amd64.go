//go:build !purego

package segment

import "github.com/chomp-cluster/chomp/internal/isa"

func (c *chunk) scatter(use isa.Set, set []uint64, origin, span uint64) {
	if use == isa.Go {
		c.scatterGo(set, origin, span)
		return
	}
	_ = set[(span-1)/64] // the assembly checks bits against span alone
	scatterBMI(c, &set[0], origin, span)
}

//go:noescape
func scatterBMI(c *chunk, set *uint64, origin, span uint64)
