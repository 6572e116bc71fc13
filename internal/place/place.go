// Package place keeps files by name in a directory, on a static web server or in an
// S3 bucket. It knows nothing of what they hold.
//
// Errors name the place and the file. A failure that may pass is tried a few times,
// and then marked failure.ErrTryAgain. Outwaiting and Patiently wait for longer.
package place

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/chomp-cluster/chomp/internal/failure"
)

// A Place holds files under slash-separated names. It is safe for concurrent use.
//
// A write that ended in failure.ErrTryAgain may have happened. Repeating it on the same
// Place succeeds if the file holds that very content, so writers that compete for a name
// must write different contents.
type Place interface {
	// String is the address, without credentials. A directory's is absolute.
	String() string
	// ReadAt fills p from a file that never changes. One too short is io.ErrUnexpectedEOF, a missing one fs.ErrNotExist.
	ReadAt(ctx context.Context, name string, p []byte, offset int64) error
	// Read returns a whole small file, from no cache. One longer than limit is failure.ErrDamaged.
	Read(ctx context.Context, name string, limit int64) (content []byte, version string, err error)
	// Create writes a file durably, whole or not at all. A name that is taken is ErrChanged.
	Create(ctx context.Context, name string, content io.ReaderAt, size int64) error
	// Replace writes a file if it has that version, or is missing and version is "".
	// Otherwise it returns ErrChanged.
	Replace(ctx context.Context, name string, content []byte, version string) error
	// Delete removes a file. One that is missing already is no error.
	Delete(ctx context.Context, name string) error
	// List returns what lies directly in a folder, by name. The top level is "", and a
	// missing folder is empty. A web server gives errors.ErrUnsupported.
	List(ctx context.Context, folder string) ([]File, error)
}

// A File is an entry of a listing. Name includes the folder, and a sub-folder's ends in "/".
type File struct {
	Name string
	Size int64
}

// ErrChanged reports that a write found another file, or another version, than it expected.
var ErrChanged = errors.New("another writer has changed the file")

var schemes = map[string]func(*url.URL) (Place, error){"http": openWeb, "https": openWeb}

// Register adds a kind of address, from an init function. The Place that open returns
// makes one attempt a call; Open adds the retries and checks the arguments.
func Register(scheme string, open func(*url.URL) (Place, error)) { schemes[scheme] = open }

// IsRemote reports whether an address is a URL, and so not a directory.
func IsRemote(address string) bool {
	scheme, _, found := strings.Cut(address, "://")
	return found && !strings.Contains(scheme, "/")
}

// IsReadOnly reports whether an address is that of a web server.
func IsReadOnly(address string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(address), "://")
	return IsRemote(address) && (scheme == "http" || scheme == "https")
}

// Open parses a directory's path, an http(s) address, which is read-only, or
// s3://bucket/prefix. It makes no request.
func Open(address string) (Place, error) {
	backend, err := parse(address)
	if err != nil {
		return nil, err
	}
	return &retrying{backend: backend}, nil
}

// parse never quotes a URL, which may hold a password or a token.
func parse(address string) (Place, error) {
	if address == "" {
		return nil, failure.Input("the name of a place is empty")
	}
	if !IsRemote(address) {
		root, err := filepath.Abs(address)
		return &directory{root: root}, err
	}
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Host == "":
		return nil, failure.Input("the address of a place is malformed: want SCHEME://HOST/PATH, with special characters percent-encoded")
	case strings.ContainsAny(address, "?#"):
		return nil, failure.Input("the address of a place cannot hold ? or #")
	case schemes[u.Scheme] != nil:
		return schemes[u.Scheme](u)
	case u.Scheme == "s3":
		return nil, failure.Input("this program has no S3 client: use the chomp command, or the bucket's https address")
	}
	return nil, failure.Input("%s:// is no kind of place: want a directory, http://, https:// or s3://", u.Scheme)
}

// CheckConditions refuses a place from Open that would let one writer overwrite another.
// It offers an existing file its own content, so that file must be small and one that nobody changes.
func CheckConditions(ctx context.Context, p Place, name string) error {
	content, version, err := p.Read(ctx, name, 1<<20)
	if err != nil {
		return err
	}
	// The server's way with ETags is learnt here, and so is the one that is tested below.
	if err := p.Replace(ctx, name, content, version); err != nil {
		return err
	}
	// The backend is asked directly, as r would take the equal content for a write of its own.
	r := p.(*retrying)
	return r.try(ctx, "check conditional writes to", name, func() error {
		err := r.backend.Create(ctx, name, bytes.NewReader(content), int64(len(content)))
		if !errors.Is(err, ErrChanged) {
			return ignored("If-None-Match", err)
		}
		err = r.backend.Replace(ctx, name, content, strings.Repeat("0", 32))
		if !errors.Is(err, ErrChanged) {
			return ignored("If-Match", err)
		}
		return nil
	})
}

func ignored(condition string, err error) error {
	if err != nil {
		return err
	}
	return fmt.Errorf("the server ignores %s, so two writers could overwrite each other", condition)
}

// Join returns the address of a file in a place.
func Join(address, name string) string {
	if IsRemote(address) {
		return strings.TrimSuffix(address, "/") + "/" + name
	}
	return filepath.Join(address, name)
}
