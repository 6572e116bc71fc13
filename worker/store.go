package worker

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// findStore makes sure that the store's address means the same here as on the coordinator.
// Once it has, a store that is away at a later joining is waited for like at any other time.
func (s *session) findStore() error {
	address := s.welcome.GetStore()
	if s.knownStore == nil || s.knownStore.String() != address {
		store, err := place.Open(address)
		if err != nil {
			return err
		}
		const advice = "it must be the same storage everywhere, under the same address"
		switch found, err := catalog.IdentityIn(s.linked, store); {
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("on this machine, the search's store %v is empty or not there: %s", store, advice)
		case err != nil:
			return err
		case !found.SameSearch(s.search):
			return fmt.Errorf("on this machine, %v is not the search's store: %s", store, advice)
		}
		s.knownStore = store
	}
	s.store = shard.In(s.knownStore)
	return nil
}

// patiently outwaits a store that is full, slow or away, for as long as it would a coordinator.
func (s *session) patiently(try func() error) error {
	var remindAt time.Time
	defer func() {
		if !remindAt.IsZero() {
			s.reports.waitForStore("")
		}
	}()
	return place.Patiently(s.patient, s.WaitTimeout, func(err error) {
		if s.store == nil {
			return
		}
		s.reports.waitForStore(err.Error())
		if time.Now().After(remindAt) {
			s.Log.Warn("waiting for the store", "error", err)
			remindAt = time.Now().Add(remindEvery)
		}
	}, try)
}
