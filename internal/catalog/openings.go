package catalog

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

var openingsName = regexp.MustCompile(`^openings-[0-9a-f]{16}$`)

// openingsOf names the list of a board with a digest. Other answers get another name, so
// neither a summary nor a web cache can lead to a stale one.
func openingsOf(board lattice.Board, digest Digest) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%v %v", board, digest))
	return fmt.Sprintf("openings-%x", sum[:8])
}

// An openingsRecord spares a distant reader the thousands of look-ups that made it.
type openingsRecord struct {
	lattice.Board
	Digest   Digest `json:"digest"`
	Openings any    `json:"openings"`
}

// OpeningsFile returns the name of the stored list of openings, or "" if there is none of
// these very answers.
func (c *Catalog) OpeningsFile() string {
	name := openingsOf(c.Identity().Board, c.Totals().Digest)
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.summary.Openings != name {
		return ""
	}
	return name
}

// NamesOpenings reports whether the summary names a list, even one that damage has made stale.
func (c *Catalog) NamesOpenings() bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.summary.Openings != ""
}

// ReadOpenings decodes the list in OpeningsFile. Its damage is a shard.Fault.
func (c *Catalog) ReadOpenings(ctx context.Context, list any) error {
	name, stored := c.OpeningsFile(), openingsRecord{Openings: list}
	if _, err := readRecord(ctx, c.place, name, &stored); err != nil {
		return err
	} else if openingsOf(stored.Board, stored.Digest) != name {
		return c.fault(name, "it lists the openings of another database")
	}
	return nil
}

// WriteOpenings stores the list of a solved board. Each Publish names it for as long as the
// board and its digest stay as they are.
func (w *Writer) WriteOpenings(list any) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	stored := openingsRecord{w.Identity().Board, w.Totals().Digest, list}
	name := openingsOf(stored.Board, stored.Digest)
	if err := overwrite(w.ctx, w.place, name, stored); err != nil {
		return err
	}
	w.openings = name
	w.obsolete = append(w.obsolete, name) // once no summary names it
	return nil
}
