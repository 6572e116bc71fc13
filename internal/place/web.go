package place

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
)

// web reads from a static web server.
type web struct {
	base   *url.URL // without the user, so that no message can hold the password
	user   *url.Userinfo
	client http.Client
}

func openWeb(u *url.URL) (Place, error) { //nolint:unparam // as Register wants it
	w := &web{base: u, user: u.User, client: http.Client{Transport: Transport}}
	u.User = nil
	return w, nil
}

func (w *web) String() string { return strings.TrimRight(w.base.String(), "/") }

func (w *web) get(ctx context.Context, name, header, value string, read func(*http.Response) error) error {
	escaped := (&url.URL{Path: "/" + name}).EscapedPath()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.String()+escaped, nil)
	if err != nil {
		return err
	}
	request.Header.Set(header, value)
	request.Header.Set("Accept-Encoding", "identity")
	if w.user != nil {
		password, _ := w.user.Password()
		request.SetBasicAuth(w.user.Username(), password)
	}
	response, err := w.client.Do(request)
	if err != nil {
		return NetworkError(err)
	}
	defer response.Body.Close() //nolint:errcheck // only read
	code := response.StatusCode
	switch code {
	case http.StatusOK, http.StatusPartialContent:
		return read(response)
	case http.StatusNotFound, http.StatusGone:
		return fs.ErrNotExist
	}
	return StatusError(code, http.StatusText(code))
}

func (w *web) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	return w.get(ctx, name, "Range", RangeHeader(p, offset), func(response *http.Response) error {
		return ReadRange(response.Header, response.Body, p, offset)
	})
}

func (w *web) Read(ctx context.Context, name string, limit int64) (content []byte, version string, err error) {
	err = w.get(ctx, name, "Cache-Control", "no-cache", func(response *http.Response) (err error) {
		content, err = ReadWhole(response.Header, response.Body, limit)
		return err
	})
	if err != nil {
		return nil, "", err
	}
	return content, versionOf(content), nil
}

var errReadOnly = errors.New("a web address is read-only")

func (w *web) Create(context.Context, string, io.ReaderAt, int64) error { return errReadOnly }

func (w *web) Replace(context.Context, string, []byte, string) (string, error) {
	return "", errReadOnly
}

func (w *web) Delete(context.Context, string) error { return errReadOnly }

func (w *web) List(context.Context, string) ([]File, error) {
	return nil, fmt.Errorf("a web server cannot list its files: %w", errors.ErrUnsupported)
}
