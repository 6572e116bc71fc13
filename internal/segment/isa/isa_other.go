//go:build !(amd64 || arm64) || purego

package isa

// Best returns the fastest supported set.
func Best() Set { return Go }
