package catalog

import (
	"context"
	"errors"
	"sync"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// An owner is what a Writer and a Folder share: a Catalog that this process adds to.
type owner struct {
	*Catalog
	pulse          *pulse
	unlockManifest func()

	writing sync.Mutex
	open    *shard.Open
}

// take keeps other writers out, and calls load. If that fails, it lets them in again.
func (o *owner) take(ctx context.Context, options Options, load func() error) (err error) {
	o.unlockManifest, err = lockManifest(o.path)
	if err != nil {
		return err
	}
	defer o.unlockManifest()
	o.pulse, err = startPulse(ctx, o.home, options)
	if err != nil {
		return err
	}
	if err = load(); err != nil {
		o.pulse.end(context.WithoutCancel(ctx))
	}
	return err
}

// sealShard is the shardReader of an owner, which seals what an earlier one has not. If that
// one may still be alive, it seals a copy.
func (o *owner) sealShard(ctx context.Context, name string) (shard.Listing, error) {
	if shard.IsSealedName(name) {
		listing, err := o.listShard(ctx, name)
		if err != nil || !listing.Shard.Unsealed || !o.identity.owns(listing.Label) { // another search's file is never changed
			return listing, err
		}
		sealed, err := o.files.Seal(ctx, name)
		sealed.Walked = listing.Walked
		return sealed, err
	}
	own := name
	if !o.pulse.earlierIsDead {
		own = shard.NewOpenName()
		size := o.listed[name]
		if err := o.place.Create(ctx, own, o.files.Shard(name, size, 0).Reader(ctx), size); err != nil {
			return shard.Listing{}, failure.Mark(failure.ErrDamaged, err) // it stays for the next writer
		}
	}
	listing, err := o.files.Seal(ctx, own)
	if err == nil || errors.Is(err, failure.ErrDamaged) { // as when a kill came before its first commit
		return listing, errors.Join(o.place.Delete(ctx, name), o.place.Delete(ctx, own))
	}
	return listing, err
}

// commit puts segments in the open shard, which begin makes if there is none, and then in use
// in place of any that they overlap. The caller holds writing.
func (o *owner) commit(begin func(shard.Label) (*shard.Open, error), segments ...*segment.Segment) (err error) {
	if o.open == nil {
		o.open, err = begin(o.Identity().Label)
		if err != nil {
			return err
		}
	}
	entries, err := o.open.Put(segments)
	if err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, e := range entries {
		o.remove(e.Range)
		o.add(e)
	}
	o.changed = true
	return nil
}
