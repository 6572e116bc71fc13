package main

import (
	"log"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// address returns the place of a parameter or a result.
func address(c gotypes.Component) Mem {
	basic, err := c.Resolve()
	if err != nil {
		log.Fatal(err)
	}
	return basic.Addr
}

// alignedLocal returns room on the stack that starts a cache line.
func alignedLocal(bytes int) Mem {
	room := GP64()
	LEAQ(AllocLocal(bytes+64).Offset(63), room)
	ANDQ(I8(-64), room)
	return Mem{Base: room}
}

var constants = map[string]Mem{}

// constant returns the place of some words, which are written once under each name.
func constant(name string, words ...uint64) Mem {
	if _, written := constants[name]; !written {
		constants[name] = GLOBL(name, RODATA|NOPTR)
		for i, word := range words {
			DATA(8*i, U64(word))
		}
	}
	return constants[name]
}

// eachVector loops over count items, which fill at least one vector. The last vector
// overlaps the one before, so nothing past the items is touched. It uses up count.
func eachVector(label string, count reg.Register, lanes uint8, do func(first reg.Register)) {
	first := GP64()
	SUBQ(U8(lanes), count)
	XORL(first.As32(), first.As32())
	Label(label)
	do(first)
	CMPQ(first, count)
	JAE(LabelRef(label + "Done"))
	ADDQ(U8(lanes), first)
	CMPQ(first, count)
	CMOVQHI(count, first)
	JMP(LabelRef(label))
	Label(label + "Done")
}
