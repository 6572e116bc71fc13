package place

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/chomp-cluster/chomp/internal/failure"
)

// From a server that ignores Range, files of up to smallFile bytes are taken whole, and
// keptBytes of them are kept.
const smallFile, keptBytes = 32 << 20, 256 << 20

var client = http.Client{Transport: new(http.Transport)}

func init() { Tune(client.Transport.(*http.Transport)) }

// web reads from a static web server.
type web struct {
	base      *url.URL // without the user, so that no message can hold the password
	user      *url.Userinfo
	redirects sync.Map // the address at which ReadAt last found a name

	wholeFiles  sync.Map // []byte, by name
	downloading sync.Mutex
	wholeBytes  int // under downloading
}

func openWeb(u *url.URL) (Place, error) { //nolint:unparam // as Register wants it
	w := &web{base: u, user: u.User}
	u.User = nil
	return w, nil
}

func (w *web) String() string { return strings.TrimRight(w.base.String(), "/") }

func (w *web) address(name string) string {
	return w.String() + (&url.URL{Path: "/" + name}).EscapedPath()
}

// get calls read with a reply that is a success and, if it shows the file's beginning, no stand-in.
func (w *web) get(ctx context.Context, address, header, value string, read func(*http.Response) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set(header, value)
	request.Header.Set("Accept-Encoding", "identity")
	if w.user != nil && request.URL.Host == w.base.Host && request.URL.Scheme == w.base.Scheme {
		password, _ := w.user.Password()
		request.SetBasicAuth(w.user.Username(), password)
	}
	response, err := client.Do(request)
	if err != nil {
		return NetworkError(err)
	}
	defer response.Body.Close() //nolint:errcheck // only read
	switch code := response.StatusCode; {
	case code == http.StatusNotFound, code == http.StatusGone:
		return fs.ErrNotExist
	case code == http.StatusForbidden && response.Header.Get("Retry-After") == "":
		return Absent("the server answered 403 Forbidden") // as a bucket does that may not be listed
	case code != http.StatusOK && code != http.StatusPartialContent:
		return StatusError(response, http.StatusText(code))
	case code == http.StatusOK || value == beginning:
		if err := refuseStandIn(request, response); err != nil {
			return err
		}
	}
	return read(response)
}

// beginning is the Range that tells a file from a stand-in.
const beginning = "bytes=0-99"

// refuseStandIn goes by the bytes, since hosts give any type to a name that they do not know.
func refuseStandIn(request *http.Request, response *http.Response) error {
	body := bufio.NewReader(response.Body)
	start, err := body.Peek(100)
	if err != nil && !errors.Is(err, io.EOF) {
		return NetworkError(err)
	}
	response.Body = io.NopCloser(body)
	start = bytes.TrimLeft(start, "\ufeff \t\r\n")
	switch {
	case bytes.HasPrefix(start, []byte("<")) && !bytes.ContainsRune(start, 0) && !strings.HasSuffix(request.URL.Path, ".html"):
		return Absent(fmt.Sprintf("the server sent a web page in its place, which begins %q", start))
	case bytes.HasPrefix(start, []byte("version https://git-lfs")):
		return Absent("the server sent a Git LFS pointer in its place")
	}
	return nil
}

// ReadAt keeps a file's redirect, since hosts ration the requests that they must redirect.
func (w *web) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	if content, kept := w.wholeFiles.Load(name); kept {
		return copyRange(content.([]byte), p, offset)
	}
	if address, kept := w.redirects.Load(name); kept {
		err := w.readFrom(ctx, address.(string), name, p, offset)
		if _, isBusy := errors.AsType[*busyError](err); err == nil || isBusy || ctx.Err() != nil {
			return err
		}
		w.redirects.Delete(name) // it may have expired
	}
	return w.readFrom(ctx, w.address(name), name, p, offset)
}

func (w *web) readFrom(ctx context.Context, address, name string, p []byte, offset int64) error {
	mayBePage := false
	err := w.get(ctx, address, "Range", RangeHeader(p, offset), func(response *http.Response) error {
		if response.StatusCode == http.StatusOK && response.ContentLength <= smallFile {
			return w.takeWhole(response, name, p, offset)
		}
		if found := response.Request.URL.String(); found != address {
			w.redirects.Store(name, found)
		}
		mayBePage = strings.HasPrefix(response.Header.Get("Content-Type"), "text/html")
		return ReadRange(response, p, offset)
	})
	// A server that sends one page for every missing file also sends ranges of that page.
	if mayBePage || errors.Is(err, ErrShort) {
		startErr := w.get(ctx, address, "Range", beginning, func(*http.Response) error { return nil })
		if startErr != nil && !errors.Is(startErr, ErrShort) {
			return startErr
		}
	}
	return err
}

// takeWhole reads one reply at a time, so that many calls for one file download it once.
func (w *web) takeWhole(response *http.Response, name string, p []byte, offset int64) error {
	w.downloading.Lock()
	defer w.downloading.Unlock()
	if content, kept := w.wholeFiles.Load(name); kept {
		return copyRange(content.([]byte), p, offset)
	}
	content, err := ReadWhole(response, smallFile)
	if errors.Is(err, failure.ErrDamaged) {
		return errIgnoresRange
	} else if err != nil {
		return err
	}
	w.wholeBytes += len(content)
	if w.wholeBytes > keptBytes {
		w.wholeFiles.Clear()
		w.wholeBytes = len(content)
	}
	w.wholeFiles.Store(name, content)
	return copyRange(content, p, offset)
}

func copyRange(content, p []byte, offset int64) error {
	if offset > int64(len(content)-len(p)) {
		return ErrShort
	}
	copy(p, content[offset:])
	return nil
}

func (w *web) Read(ctx context.Context, name string, limit int64) (content []byte, version string, err error) {
	err = w.get(ctx, w.address(name), "Cache-Control", "no-cache", func(response *http.Response) (err error) {
		content, err = ReadWhole(response, limit)
		return err
	})
	if err != nil {
		return nil, "", err
	}
	return content, versionOf(content), nil
}

var errReadOnly = errors.New("a web address is read-only")

func (w *web) Create(context.Context, string, io.ReaderAt, int64) error { return errReadOnly }

func (w *web) Replace(context.Context, string, []byte, string) error { return errReadOnly }

func (w *web) Delete(context.Context, string) error { return errReadOnly }

func (w *web) List(context.Context, string) ([]File, error) {
	return nil, fmt.Errorf("a web server cannot list its files: %w", errors.ErrUnsupported)
}
