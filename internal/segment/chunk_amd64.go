//go:build !purego

package segment

import (
	"golang.org/x/sys/cpu"

	"github.com/chomp-cluster/chomp/internal/isa"
)

func (c *chunk) scatter(use isa.Set, set []uint64, origin, span uint64) {
	if use == isa.Go {
		c.scatterGo(set, origin, span)
		return
	}
	_ = set[(span-1)/64] // the assembly checks bits against span alone
	if use == isa.AVX512 && cpu.X86.HasAVX512VBMI2 && c.width == 1 && span <= 8<<16 {
		scatterWordsVBMI2(c, &set[0], origin, span)
	}
	scatterBMI(c, &set[0], origin, span)
}

//go:noescape
func scatterWordsVBMI2(c *chunk, set *uint64, origin, span uint64)

//go:noescape
func scatterBMI(c *chunk, set *uint64, origin, span uint64)
