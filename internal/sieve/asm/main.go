// Command asm generates the assembly of the sieve and of the segment codec, with avo.
// It is a module of its own, so that chomp does not depend on avo. Run "make asm".
package main

import (
	"flag"

	"github.com/mmcloughlin/avo/build"
)

func main() {
	build.ConstraintExpr("!purego")
	flag.Parse()
	if flag.Lookup("pkg").Value.String() == "segment" {
		packs()
		decodes()
		digest()
		scatter()
		prefetch()
	} else {
		scanStrips()
		collect()
		or()
		setAll()
		sieveLeaves()
	}
	build.Generate()
}
