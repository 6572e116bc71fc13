package shard

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/disk"
	bolt "go.etcd.io/bbolt"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// MostBytes is the size past which no shard is left open, since bbolt maps it whole.
const MostBytes = 256 << 20

// An Open shard is one that this process appends to. It is not safe for concurrent use,
// but its entries are.
type Open struct {
	*Shard
	Entries []*Entry // all that have been put
	Begun   time.Time

	label   Label
	scratch bool // it has no name, and need not outlive this process
	file    *file
	db      *bolt.DB // nil until the first Put
}

// Begin makes an open shard in a directory.
func (f *Files) Begin(label Label) (*Open, error) {
	s := &Shard{Name: NewOpenName(), Stamp: label.Stamp, Unsealed: true, files: f}
	created, err := createFile(s.direct())
	if err != nil {
		return nil, writeError(s.String(), err)
	}
	s.file.Store(new(segment.File(created)))
	label.Format = record.Format
	return &Open{Shard: s, Begun: time.Now(), label: label, file: created}, nil
}

// BeginScratch makes an open shard that is only on its way to another place. It lies in
// the temporary directory, and loses its name at once, so that a kill leaves nothing.
func BeginScratch(label Label) (*Open, error) {
	temporary, err := place.Open(os.TempDir())
	if err != nil {
		return nil, err
	}
	o, err := In(temporary).Begin(label)
	if err == nil {
		o.scratch = true
	}
	return o, err
}

// Put makes segments durable, in one commit. They must be in memory.
func (o *Open) Put(segments []*segment.Segment) (entries []*Entry, err error) {
	// bbolt answers a file that is damaged under it with a panic or a memory fault.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			o.db = nil // it may hold its mutexes, so any further call could hang
			err = failure.Damaged("its pages cannot be read (%v)", cause)
		}
		err = writeError(o.String(), o.blame(cmp.Or(o.checkStillThere(), err)))
	}()
	if err := o.checkStillThere(); err != nil {
		return nil, err
	}
	if o.db == nil {
		if err := o.openBolt(segments); err != nil {
			return nil, err
		}
	}
	if err := o.db.Update(func(tx *bolt.Tx) error { return o.put(tx, segments) }); err != nil {
		return nil, err
	}
	err = o.db.View(func(tx *bolt.Tx) error {
		o.Bytes = tx.Size()
		for _, s := range segments {
			entries = append(entries, o.locate(tx, s))
		}
		return nil
	})
	o.Entries = append(o.Entries, entries...)
	return entries, err
}

func (o *Open) openBolt(first []*segment.Segment) (err error) {
	if len(o.Entries) > 0 {
		return failure.Damaged("an earlier commit to it failed")
	}
	options := &bolt.Options{Timeout: time.Second, NoSync: o.scratch, NoGrowSync: o.scratch}
	options.OpenFile = func(path string, _ int, _ os.FileMode) (*os.File, error) { return openShared(path, os.O_RDWR) }
	// To enlarge its map, bbolt copies every value of the commit. On Windows a map grows the file.
	if runtime.GOOS != "windows" {
		options.InitialMmapSize = MostBytes / 4
		for _, s := range first {
			options.InitialMmapSize += int(s.Bytes)
		}
	}
	o.db, err = bolt.Open(o.String(), 0, options)
	if o.scratch {
		return errors.Join(err, os.Remove(o.String()))
	}
	return errors.Join(err, place.SyncFolder(o.files.place.String()))
}

func (o *Open) put(tx *bolt.Tx, segments []*segment.Segment) error {
	o.db.AllocSize = int(max(tx.Size()/4, 32<<10)) // bbolt's own 16 MiB would dwarf a small database
	if len(o.Entries) == 0 {
		meta, err := tx.CreateBucket([]byte(metaBucket))
		if err != nil {
			return err
		} else if err := meta.Put([]byte(labelKey), encodeValue(o.label)); err != nil {
			return err
		}
	}
	all, err := tx.CreateBucketIfNotExists([]byte(segmentsBucket))
	if err != nil {
		return err
	}
	for _, s := range segments {
		own, err := all.CreateBucketIfNotExists(rankKey(s.Lo))
		if err != nil {
			return err
		} else if err := own.Put([]byte(dataKey), s.Encoded()); err != nil {
			return err
		}
	}
	return nil
}

func rankKey(rank uint64) []byte { return binary.BigEndian.AppendUint64(nil, rank) }

// locate finds a segment that has just been committed: the one value of its bucket's leaf.
func (o *Open) locate(tx *bolt.Tx, committed *segment.Segment) *Entry {
	leaf := tx.Bucket([]byte(segmentsBucket)).Bucket(rankKey(committed.Lo)).Root()
	offset := int64(leaf)*int64(os.Getpagesize()) + pageHeaderLen + elementLen + int64(len(dataKey))
	e := &Entry{Located: Located{committed.Info, offset}, Shard: o.Shard}
	if leaf == 0 { // so small that it shares a page, which moves at every commit
		e.opened.Store(committed)
	}
	return e
}

// checkStillThere notices a file that was deleted or replaced, which takes writes and loses them.
func (o *Open) checkStillThere() error {
	ours, err := o.file.handle.Stat()
	if err != nil || o.scratch {
		return err
	}
	named, err := os.Stat(o.String())
	switch {
	case err != nil:
		return err
	case !os.SameFile(ours, named):
		return failure.Damaged("the file was replaced while in use")
	case named.Size() < o.Bytes:
		return io.ErrUnexpectedEOF
	}
	return nil
}

// Close ends the appending. The entries can still be read.
func (o *Open) Close() error {
	db := o.db
	o.db = nil
	if db == nil {
		return nil
	}
	return db.Close()
}

// Seal closes the shard, and seals it where it lies.
func (o *Open) Seal(ctx context.Context) (Listing, error) {
	if err := errors.Join(o.Close(), o.blame(o.checkStillThere())); err != nil {
		return Listing{}, err
	}
	return o.files.Seal(ctx, o.Name)
}

// SealInto closes a scratch shard, seals it, and delivers it.
func (o *Open) SealInto(ctx context.Context, to *Files) (Listing, error) {
	if err := o.Close(); err != nil {
		return Listing{}, err
	}
	listed, size, err := seal(ctx, o.file)
	if err != nil {
		return Listing{}, writeError(o.String(), err)
	}
	delivered := to.Shard(NewSealedName(), size, listed.Stamp)
	if err := delivered.Write(ctx, o.file.handle); err != nil {
		return Listing{}, err
	}
	return delivered.listing(listed)
}

// writeError names the file and the cause. bbolt does not always pass on that the
// disk is full, so the free space is given too.
func writeError(path string, err error) error {
	switch {
	case err == nil, errors.Is(err, failure.ErrDamaged), errors.Is(err, failure.ErrInput), errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, errors.ErrUnsupported), errors.Is(err, syscall.ENOLCK):
		const advice = "its filesystem has no file locks, which an open shard needs; put it on a local disk, or mount with flock"
		return fmt.Errorf("cannot lock %s (%w): %s", path, err, advice)
	case errors.Is(err, syscall.ENOMEM):
		return fmt.Errorf("cannot map %s (%w): raise ulimit -v", path, err)
	}
	usage, unknown := disk.Usage(filepath.Dir(path))
	if unknown != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return fmt.Errorf("cannot write %s (%s free on its disk): %w", path, humanize.IBytes(usage.Free), err)
}
