package shard

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"math"
	"slices"

	"github.com/chomp-cluster/chomp/internal/failure"
)

// bbolt trusts its pages, and only two of them have checksums. One flipped bit can
// send a search round a loop until the stack overflows, which no recover survives,
// or list a live page as free for the next commit to overwrite. Tx.Check has the
// same trust. So files are walked here, with plain reads, which also tells where
// each value lies.

// The layout of bbolt's file format, version 2.
const (
	pageHeaderLen   = 16 // id, flags, count, overflow
	elementLen      = 16
	bucketHeaderLen = 16 // root page, sequence
	boltMetaLen     = 64

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketValue  = 0x01

	smallestPage, largestPage = 1 << 12, 1 << 16
)

// maxRecord bounds what one damaged length can make a walk allocate.
const maxRecord = 1 << 20

var native = binary.NativeEndian

// A commit is what the newer of the two meta pages records.
type commit struct {
	root, freelist, pages, id uint64
	pageSize                  int
	torn                      bool // the other page is damaged
}

func (c commit) bytes() int64 {
	return int64(min(c.pages, math.MaxInt64/largestPage)) * int64(c.pageSize)
}

// findCommit is readCommit for a file whose page size is not known.
func findCommit(source io.ReaderAt) (newest commit, err error) {
	for size := smallestPage; size <= largestPage; size *= 2 {
		newest, err = readCommit(source, size)
		if !errors.Is(err, failure.ErrDamaged) {
			break
		}
	}
	return newest, err
}

func readCommit(source io.ReaderAt, pageSize int) (newest commit, err error) {
	sound := 0
	for page := range 2 {
		var meta [boltMetaLen]byte
		if _, err := source.ReadAt(meta[:], int64(page*pageSize+pageHeaderLen)); err != nil && !errors.Is(err, io.EOF) {
			return commit{}, err
		}
		sum := fnv.New64a()
		_, _ = sum.Write(meta[:56]) // it never fails
		if sum.Sum64() != native.Uint64(meta[56:]) || native.Uint32(meta[8:]) != uint32(pageSize) {
			continue
		}
		sound++
		if id := native.Uint64(meta[48:]); id >= newest.id {
			newest = commit{id: id, pageSize: pageSize}
			newest.root, newest.freelist, newest.pages = native.Uint64(meta[16:]), native.Uint64(meta[32:]), native.Uint64(meta[40:])
		}
	}
	if sound == 0 {
		return commit{}, failure.Damaged("it is not a readable bbolt file")
	}
	newest.torn = sound < 2
	return newest, nil
}

// A pageWalk accounts for every page of one commit. It goes on past a flaw.
type pageWalk struct {
	source   io.ReaderAt
	pageSize uint64
	pages    uint64
	used     []uint64 // a bit for each page
	claimed  uint64   // bits set in used
	absent   []string // the top buckets that have yet to be met
	visit    func(Item) error

	flaw error // the first thing wrong with the file
	err  error // a failed read, which says nothing about the file
}

// A node is a page with its overflow, or a small bucket inside its parent's page.
type node struct {
	at, size     uint64 // in the file
	flags, count uint64
	head         []byte // its first bytes
	inline       bool
}

// An Item is a value that a walk has met.
type Item struct {
	keys         [][]byte // of its buckets, and then its own
	offset, size uint64   // in the node
	node
	walk *pageWalk
}

// Path returns the keys of its buckets, and then its own.
func (it Item) Path() [][]byte { return it.keys }

// is reports whether the value lies so deep in a top bucket.
func (it Item) is(bucket string, depth int) bool {
	return len(it.keys) == depth+1 && string(it.keys[0]) == bucket
}

// bytes returns up to limit of the value's first bytes, or nil.
func (it Item) bytes(limit uint64) []byte {
	return it.walk.read(it.node, it.offset, min(it.size, limit))
}

func walkPages(source io.ReaderAt, c commit, buckets []string, visit func(Item) error) *pageWalk {
	w := &pageWalk{source: source, pageSize: uint64(c.pageSize), pages: c.pages, visit: visit}
	w.used, w.absent = make([]uint64, c.pages/64+1), slices.Clone(buckets)
	w.claim(0, 2)
	w.tree(nil, c.root, nil, new([]byte))
	w.freelist(c.freelist)
	if w.claimed != w.pages {
		w.note("%d of its pages are neither in use nor free", w.pages-w.claimed)
	}
	for _, name := range w.absent {
		w.note("it has no bucket %q", name)
	}
	return w
}

func (w *pageWalk) note(format string, args ...any) {
	if w.flaw == nil {
		w.flaw = fmt.Errorf(format, args...)
	}
}

// claim reports whether the pages were still unclaimed, which keeps a walk out of loops.
func (w *pageWalk) claim(first, count uint64) bool {
	for id := first; id-first < count; id++ {
		if id >= w.pages || w.used[id/64]>>(id%64)&1 != 0 {
			w.note("page %d is used twice, or lies past the end", id)
			return false
		}
		w.used[id/64] |= 1 << (id % 64)
		w.claimed++
	}
	return true
}

// read returns bytes of a node, or nil if they are not all inside it.
func (w *pageWalk) read(n node, offset, length uint64) []byte {
	if offset+length <= uint64(len(n.head)) {
		return n.head[offset : offset+length]
	}
	if offset+length <= n.size && length <= maxRecord && w.err == nil {
		part := make([]byte, length)
		_, err := w.source.ReadAt(part, int64(n.at+offset))
		if err == nil {
			return part
		} else if !errors.Is(err, io.EOF) {
			w.err = err
		}
	}
	w.note("page %d is malformed", n.at/w.pageSize)
	return nil
}

func (w *pageWalk) page(id uint64) (n node, ok bool) {
	const usualHead = 512 // a segment's leaf needs no more
	if !w.claim(id, 1) {
		return n, false
	}
	n = node{at: id * w.pageSize, size: w.pageSize}
	n.head = w.read(n, 0, usualHead)
	if n.head == nil || native.Uint64(n.head) != id {
		w.note("page %d has a damaged header", id)
		return n, false
	}
	overflow := uint64(native.Uint32(n.head[12:]))
	n.flags, n.count, n.size = uint64(native.Uint16(n.head[8:])), uint64(native.Uint16(n.head[10:])), (1+overflow)*w.pageSize
	w.claim(id+1, overflow)
	if n.count > 1 {
		n.head = w.read(n, 0, w.pageSize)
	}
	return n, n.head != nil
}

// tree walks the pages under id, in the bucket that keys lead to. first is the key
// that its parent files it under, and last is the latest key of the bucket.
func (w *pageWalk) tree(keys [][]byte, id uint64, first []byte, last *[]byte) {
	if n, ok := w.page(id); ok {
		w.elements(keys, n, first, last)
	}
}

func (w *pageWalk) elements(keys [][]byte, n node, first []byte, last *[]byte) {
	branch := n.flags == branchPage && !n.inline
	if !branch && n.flags != leafPage || n.count == 0 && (first != nil || branch) {
		w.note("page %d has a damaged header", n.at/w.pageSize)
		return
	}
	for i := range n.count {
		at := pageHeaderLen + i*elementLen
		element := w.read(n, at, elementLen)
		if element == nil {
			return
		}
		field := func(i int) uint64 { return uint64(native.Uint32(element[4*i:])) }
		var key []byte
		if branch {
			key = w.read(n, at+field(0), field(1))
			w.tree(keys, native.Uint64(element[8:]), key, last)
		} else {
			key = w.read(n, at+field(1), field(2))
			if bytes.Compare(key, *last) <= 0 {
				w.note("page %d has keys out of order", n.at/w.pageSize)
			}
			*last = key
			w.value(Item{append(slices.Clip(keys), key), at + field(1) + field(2), field(3), n, w}, field(0))
		}
		if i == 0 && first != nil && !bytes.Equal(key, first) {
			w.note("page %d is filed under the wrong key", n.at/w.pageSize)
		}
	}
}

func (w *pageWalk) value(it Item, flags uint64) {
	const deepestBucket = 2
	switch {
	case it.offset+it.size > it.node.size || flags > bucketValue || flags == bucketValue && len(it.keys) > deepestBucket:
		w.note("page %d is malformed", it.at/w.pageSize)
	case flags == bucketValue:
		w.absent = slices.DeleteFunc(w.absent, func(name string) bool { return it.is(name, 0) })
		w.bucket(it)
	default:
		if err := w.visit(it); err != nil {
			w.note("%w", err)
		}
	}
}

func (w *pageWalk) bucket(it Item) {
	value := it.bytes(w.pageSize)
	switch {
	case len(value) >= bucketHeaderLen && native.Uint64(value) != 0:
		w.tree(it.keys, native.Uint64(value), nil, new([]byte))
	case len(value) >= bucketHeaderLen+pageHeaderLen:
		n := node{at: it.at + it.offset + bucketHeaderLen, size: it.size - bucketHeaderLen, head: value[bucketHeaderLen:], inline: true}
		n.flags, n.count = uint64(native.Uint16(n.head[8:])), uint64(native.Uint16(n.head[10:]))
		w.elements(it.keys, n, nil, new([]byte))
	default:
		w.note("page %d is malformed", it.at/w.pageSize)
	}
}

func (w *pageWalk) freelist(id uint64) {
	n, ok := w.page(id)
	if !ok || n.flags != freelistPage {
		w.note("its list of free pages is damaged")
		return
	}
	at, count := uint64(pageHeaderLen), n.count
	if count == math.MaxUint16 { // the true count comes first
		at, count = at+8, native.Uint64(n.head[at:])
	}
	for count > 0 && w.flaw == nil {
		batch := min(count, w.pageSize/8)
		for ids := w.read(n, at, 8*batch); len(ids) > 0; ids = ids[8:] {
			w.claim(native.Uint64(ids), 1)
		}
		at, count = at+8*batch, count-batch
	}
}
