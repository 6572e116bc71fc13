package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// This file reads what formats 1 to 3 have and format 4 has not. In format 1, a directory's
// shards were never sealed, and a manifest listed them. Format 2 added stores, which had
// folders, and format 3 is either of them for a shape.

const (
	manifestName = "manifest.db"
	ownerName    = "owner.json"
	identityName = "identity"

	// ownerExpiry is how long an older chomp on another host may leave its owner file untouched.
	ownerExpiry = 20 * time.Second
)

var foldersOfFormat2 = []string{"log/", "shards/", "index/"}

// A manifest, for as long as it is there, overrules the summary. So its deletion is the
// one step at which an upgrade takes effect.
type manifest struct {
	Identity
	ID      string `json:"id"`
	Dispute string `json:"dispute"`
	Store   string `json:"store"`

	runs   []Run
	shards map[string]bool
	ranges lattice.RangeMap[listedRange]
	torn   bool
}

// isCoordinators may be false of a cluster's, which can be just like a worker's.
func (m *manifest) isCoordinators() bool {
	return m.PlannedFor > 0 || m.Store != "" || len(m.holders().Workers) > 0
}

// A listedRange with neither Shard nor Holders is lost.
type listedRange struct {
	segment.Info
	Shard   string   `json:"shard"`
	Holders []string `json:"holders"`
}

// lockManifest keeps an older chomp from writing a directory, and refuses if one is.
func lockManifest(dir string) (unlock func(), err error) {
	if !exists(dir, manifestName) {
		return func() {}, nil
	}
	var owner struct{ Host string }
	text, _ := os.ReadFile(filepath.Join(dir, ownerName))
	stat, err := os.Stat(filepath.Join(dir, ownerName))
	if err == nil && json.Unmarshal(text, &owner) == nil && owner.Host != Hostname() && time.Since(stat.ModTime()).Abs() < ownerExpiry {
		return nil, fmt.Errorf("%s %w by an older chomp on %q; if that has died, try again in %v", dir, ErrInUse, owner.Host, ownerExpiry)
	}
	db, err := bolt.Open(filepath.Join(dir, manifestName), 0, &bolt.Options{ReadOnly: true, Timeout: 300 * time.Millisecond})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("%s %w by an older chomp: stop that first", dir, ErrInUse)
	} else if err != nil { // without locks, or without a sound manifest, none can be writing
		return func() {}, nil //nolint:nilerr // whoever reads it meets any damage
	}
	return func() { _ = db.Close() }, nil
}

// openManifest returns nil if there is none.
func openManifest(dir string) (*manifest, error) {
	if !exists(dir, manifestName) {
		return nil, nil
	}
	unlock, err := lockManifest(dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	file, err := os.Open(filepath.Join(dir, manifestName))
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	m := &manifest{shards: map[string]bool{}}
	walked, err := shard.Walk(file, m, m.take, "ranges", "shards")
	m.torn = walked.Torn
	absolute, _ := filepath.Abs(dir) // it has just been opened
	return m, shard.Blame(absolute, manifestName, cmp.Or(err, walked.Flaw))
}

func (m *manifest) take(it shard.Item) error {
	var listed struct {
		listedRange
		Name string `json:"name"`
	}
	path := it.Path()
	if len(path) == 2 && string(path[0]) == "meta" {
		return it.Decode(&m.runs)
	} else if err := it.Decode(&listed); err != nil {
		return err
	}
	overlapped := slices.Collect(m.ranges.Overlapping(listed.Range))
	switch {
	case string(path[0]) == "shards" && shard.IsSealedName(listed.Name):
		m.shards[listed.Name] = true
	case string(path[0]) == "ranges" && listed.Lo < listed.Hi && len(overlapped) == 0:
		m.ranges.Set(listed.Range, listed.listedRange)
	default:
		return errors.New("a record is misfiled")
	}
	return nil
}

// pointerInManifest leaves a damaged manifest to whoever reads the directory.
func pointerInManifest(dir string) (pointer, error) {
	m, err := openManifest(dir)
	switch {
	case errors.Is(err, failure.ErrDamaged):
		return pointer{}, nil
	case err != nil || m == nil || m.Store == "":
		return pointer{}, err
	}
	return pointer{Identity: m.Identity, Store: m.Store}, nil
}

func (c *Catalog) readManifest(ctx context.Context) error {
	if c.IsRemote() {
		return nil
	}
	m, err := openManifest(c.place.String())
	switch {
	case err != nil && c.identity.Search != "" && errors.Is(err, failure.ErrDamaged):
		return nil // all that it said is in the log
	case err != nil || m == nil:
		return c.note(err)
	case c.identity.Search != "" && !c.identity.SameSearch(m.Identity):
		return nil
	case c.identity.Search == "" && c.isStray(ctx, m):
		return c.note(c.fault(manifestName, fmt.Sprintf("it belongs to another search (%.32s, of %v) than the shards", m.Search, m.Board)))
	}
	c.manifest = m
	c.identity = m.With(c.identity)
	c.dispute = cmp.Or(c.dispute, m.Dispute)
	c.runs = withRuns(c.runs, m.runs...)
	if m.torn {
		return c.notePassing(c.fault(manifestName, tornProblem))
	}
	return nil
}

// isStray reports whether a manifest has nothing to do with the shards beside it. One
// shard does not outweigh a manifest that lists others.
func (c *Catalog) isStray(ctx context.Context, m *manifest) bool {
	for name := range m.shards {
		if _, present := c.listed[name]; present {
			return false
		}
	}
	listings, _ := c.readShards(ctx, c.listShard) // whoever reads them next meets the error
	isOwn := func(l shard.Listing) bool { return m.owns(l.Label) }
	return len(listings) > min(len(m.shards), 1) && !slices.ContainsFunc(listings, isOwn)
}

const tornProblem = "one of its two meta pages is damaged"

// judgeListedShards makes faults of the flaws of this search's shards, and of the shards that
// a manifest lists and that are not among them.
func (c *Catalog) judgeListedShards(own []shard.Listing) error {
	if c.manifest == nil {
		return nil
	}
	unmet := maps.Clone(c.manifest.shards)
	for _, listing := range own {
		name := listing.Shard.Name
		delete(unmet, name)
		_ = c.note(shard.Blame(c.place.String(), name, listing.Flaw)) // it is damage, or nil
		if listing.Torn {
			_ = c.notePassing(c.fault(name, tornProblem))
		}
	}
	for name := range unmet {
		listing, err := c.files.Walk(name)
		if err == nil && !c.identity.owns(listing.Label) {
			err = c.fault(name, fmt.Sprintf("it belongs to another search (%.32q, of %.80v)", listing.Label.Search, listing.Label.Board))
		}
		if err := c.note(err); err != nil {
			return err
		}
	}
	return nil
}

// contradictsManifest keeps out a segment that differs from the manifest's record of it.
func (c *Catalog) contradictsManifest(e *shard.Entry) bool {
	if c.manifest == nil {
		return false
	}
	listed, found := c.manifest.ranges.Get(e.Range)
	if !found || listed.Agrees(e.Info) {
		return false
	}
	if listed.Shard == e.Shard.Name {
		_ = c.note(c.fault(listed.Shard, fmt.Sprintf("segment %v differs from the manifest's record of it", e.Range))) // it is damage
	}
	return true
}

// holdAgainstManifest learns what the shards have lost, and what is on workers.
func (c *Catalog) holdAgainstManifest() {
	for listed := range c.manifest.ranges.Overlapping(lattice.AllRanks) {
		if c.Count(listed.Range) > 0 || len(listed.Holders) > 0 {
			continue
		}
		lost := Lost{Info: listed.Info, Doubtful: listed.Shard == ""}
		if listed.Shard != "" {
			_ = c.notePassing(c.fault(listed.Shard, "it lacks segments that the manifest lists"))
			lost.fault = c.faults[slices.IndexFunc(c.faults, func(f shard.Fault) bool { return f.File == listed.Shard })]
		}
		c.log.lose(lost)
	}
	c.holders = c.manifest.holders()
}

func (m *manifest) holders() (holders Holders) {
	var ranks lattice.RangeSet
	byID := map[string]Holder{}
	for listed := range m.ranges.Overlapping(lattice.AllRanks) {
		for i, id := range listed.Holders {
			ranks.Add(listed.Range)
			holder := cmp.Or(byID[id], Holder{ID: id, Name: listed.Producer})
			if i == 0 {
				holder.Segments++
			}
			byID[id] = holder
		}
	}
	holders.Ranks = slices.Collect(ranks.Within(lattice.AllRanks))
	holders.Workers = slices.SortedFunc(maps.Values(byID), func(a, b Holder) int { return strings.Compare(a.ID, b.ID) })
	return holders
}

// upgrade puts what the manifest says in the log and the index. The shards have just been
// read whole and sealed, which an older chomp does not notice.
func (w *Writer) upgrade() error {
	var lost, doubtful []segment.Info
	for _, each := range w.Lost() {
		if each.Doubtful {
			doubtful = append(doubtful, each.Info)
		} else {
			lost = append(lost, each.Info)
		}
	}
	err := errors.Join(
		w.decideOn(lost, loss),
		w.decideOn(doubtful, w.withdrawal),
		w.SaveHolders(w.holders),
	)
	w.changed = true
	if err == nil {
		err = w.PublishAndReadBack()
	}
	if err != nil {
		return err
	}
	w.manifest = nil
	return w.removeManifest()
}

func (o *owner) removeManifest() error {
	isOld := func(name string) bool {
		return name == manifestName || name == ownerName || oldTemporary.MatchString(name)
	}
	if runtime.GOOS == "windows" { // there an open file cannot be deleted
		o.unlockManifest()
	}
	return errors.Join(removeFiles(o.place.String(), isOld), place.SyncFolder(o.place.String()))
}

var oldTemporary = regexp.MustCompile(`^(manifest\.db\.|owner\.json\.|shard-).*\.tmp$`)
