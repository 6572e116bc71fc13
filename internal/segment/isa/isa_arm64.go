//go:build !purego

package isa

// Best returns the fastest supported set. Go itself needs NEON.
func Best() Set { return NEON }
