// Package isa names the instruction sets that the hot loops are written for.
// The set is a run-time option, so one machine tests every path that it can run.
package isa

// A Set is an instruction set. Every Set gives the same results.
type Set int

// The sets.
const (
	Go     Set = iota // portable Go
	AVX2              // x86-64 with AVX2, BMI1 and BMI2
	AVX512            // and AVX-512 F and BW
	NEON              // arm64
)

func (s Set) String() string { return [...]string{"go", "avx2", "avx512", "neon"}[s] }

// Supported returns the sets that this build can run on this CPU, slowest first.
func Supported() []Set {
	if Best() == NEON {
		return []Set{Go, NEON}
	}
	return []Set{Go, AVX2, AVX512}[:Best()+1]
}
