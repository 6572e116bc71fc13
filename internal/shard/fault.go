package shard

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/place"
)

// The problems of a file as a whole.
const (
	Missing  = "the file is missing"
	CutShort = "the file is cut short"
)

// A Fault is damage to one file of a database.
type Fault struct {
	Place, File, Problem string
	// Instead is what a host sent in place of a missing file.
	Instead place.Absent
	// Passing means that any writer makes up for it, and no repair is needed.
	Passing bool
}

func (f Fault) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", place.Join(f.Place, f.File), f.Problem, f.Instead), ": ")
}

// Unwrap gives a Fault its kind.
func (Fault) Unwrap() error { return failure.ErrDamaged }

// Is lets a missing file be fs.ErrNotExist too.
func (f Fault) Is(target error) bool { return target == fs.ErrNotExist && f.Problem == Missing }

// Blame says which file an error is about. That a file is missing or short is damage,
// and that it could not be read is not.
func Blame(address, name string, err error) error {
	fault := Fault{Place: address, File: name}
	_, named := errors.AsType[Fault](err)
	switch {
	case err == nil, named, errors.Is(err, failure.ErrTryAgain):
		return err
	case errors.Is(err, fs.ErrNotExist):
		fault.Problem = Missing
		fault.Instead, _ = errors.AsType[place.Absent](err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		fault.Problem = CutShort
	case errors.Is(err, failure.ErrDamaged):
		fault.Problem = strings.TrimPrefix(err.Error(), place.Join(address, name)+": ")
	case errors.Is(err, failure.ErrInput):
		return fmt.Errorf("%s: %w", place.Join(address, name), err)
	default:
		return err
	}
	return fault
}

func (s *Shard) blame(err error) error { return Blame(s.files.place.String(), s.Name, err) }
