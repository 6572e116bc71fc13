// Package referee holds the programs that go in each published copy, so that a result
// can be checked without chomp. They share no code with it.
package referee

import _ "embed"

// Reader is ask.py, which answers positions and checks a database against the rules.
//
//go:embed programs/ask.py
var Reader string

// Solver is solve.c, which computes a rectangle's count, digest and openings.
//
//go:embed programs/solve.c
var Solver string
