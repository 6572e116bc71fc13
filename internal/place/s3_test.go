package place_test

import (
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/place/s3"
)

func TestMain(m *testing.M) {
	s3.WriteGap = 0
	// Only loopback goes round a proxy, so a request that misses its endpoint stays on this machine.
	const closedPort = "http://127.0.0.1:1"
	for name, value := range map[string]string{"HTTP_PROXY": closedPort, "HTTPS_PROXY": closedPort, "NO_PROXY": "localhost"} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func realBucket(t *testing.T) string {
	address := os.Getenv("CHOMP_TEST_S3")
	if address == "" {
		t.Skip("CHOMP_TEST_S3 names no bucket; run make test-s3")
	}
	return address + "/" + rand.Text()
}

func TestS3ServerConforms(t *testing.T) { conforms(t, realBucket(t)+"/a%20prefix") }

func TestS3ServerListsPastOnePage(t *testing.T) {
	const count = 1010
	p := open(t, realBucket(t))
	for i := range count {
		must(t, create(t, p, fmt.Sprint("many/", i), ""))
	}
	files, err := p.List(t.Context(), "many")
	if err != nil || len(files) != count {
		t.Errorf("listed %d of %d files: %v", len(files), count, err)
	}
}

func TestS3ServerRefusesAWrongKey(t *testing.T) {
	address := realBucket(t)
	t.Setenv("AWS_ACCESS_KEY_ID", secret)
	t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
	wantError(t, create(t, open(t, address), "file", "x"), nil, "403")
}

// useS3 hides the user's own AWS settings, and points every service at a test server.
func useS3(t *testing.T, endpoint string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			unset(t, name)
		}
	}
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(t.TempDir(), "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(t.TempDir(), "credentials"))
	t.Setenv("AWS_ENDPOINT_URL", endpoint)
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", endpoint)
}

func unset(t *testing.T, name string) {
	t.Setenv(name, "") // so that it is put back
	must(t, os.Unsetenv(name))
}

func s3Error(status int, code string) http.HandlerFunc {
	return reply(status, "<Error><Code>"+code+"</Code><Message>key "+secret+"</Message></Error>")
}

// oneObject is a bucket in which every name is the same object.
type oneObject struct {
	sync.Mutex
	content     string
	ignores     string // a condition
	bareETags   bool   // it refuses a quoted one
	writes      []http.Header
	lastWrite   time.Time
	hurried     bool         // two writes came within s3.WriteGap
	lostReplies atomic.Int32 // so many writes are handled, and then answered with an error
}

func (o *oneObject) etag() string { return fmt.Sprintf(`"%x"`, crc32.ChecksumIEEE([]byte(o.content))) }

func (o *oneObject) open(t *testing.T) place.Place {
	useS3(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		o.Lock()
		defer o.Unlock()
		if r.Method != http.MethodPut {
			w.Header().Set("ETag", o.etag())
			http.ServeContent(w, r, "", time.Now(), strings.NewReader(o.content))
			return
		}
		r.Header.Del(o.ignores)
		body, _ := io.ReadAll(r.Body)
		o.hurried = o.hurried || time.Since(o.lastWrite) < s3.WriteGap
		o.lastWrite = time.Now()
		o.writes = append(o.writes, r.Header)
		match, etag := r.Header.Get("If-Match"), o.etag()
		if o.bareETags {
			etag = strings.Trim(etag, `"`)
		}
		refused := r.Header.Get("If-None-Match") == "*" && o.content != "" || match != "" && match != etag
		if !refused {
			o.content = string(body)
		}
		switch {
		case o.lostReplies.Add(-1) >= 0:
			w.WriteHeader(http.StatusInsufficientStorage)
		case refused:
			w.WriteHeader(http.StatusPreconditionFailed)
		default:
			w.Header().Set("ETag", o.etag())
		}
	}))
	return open(t, "s3://bucket")
}

func TestS3ConditionsThatAreIgnored(t *testing.T) {
	for _, condition := range []string{"If-None-Match", "If-Match"} {
		p := (&oneObject{content: "kept", ignores: condition}).open(t)
		wantError(t, place.CheckConditions(t.Context(), p, "file"), nil, "ignores "+condition)
		wantContent(t, p, "file", "kept")
	}
}

func TestS3WithBareETags(t *testing.T) {
	p := (&oneObject{content: "old", bareETags: true}).open(t)
	must(t, place.CheckConditions(t.Context(), p, "file"))
	old := wantContent(t, p, "file", "old")
	err := p.Replace(t.Context(), "file", []byte("new"), old)
	must(t, err)
	err = p.Replace(t.Context(), "file", []byte("late"), old)
	wantError(t, err, place.ErrChanged)
	wantContent(t, p, "file", "new")
}

func TestS3StoresWhatBrowsersAndCachesNeed(t *testing.T) {
	var server oneObject
	err := server.open(t).Replace(t.Context(), "index.html", []byte("page"), "")
	must(t, err)
	if sent := server.writes[0]; sent.Get("Cache-Control") != "no-cache" || !strings.HasPrefix(sent.Get("Content-Type"), "text/html") {
		t.Errorf("stored with %v", sent)
	}
}

func TestS3ClaimLeavesAGapBetweenWritesToAKey(t *testing.T) {
	s3.WriteGap = 50 * time.Millisecond
	defer func() { s3.WriteGap = 0 }()
	var server oneObject
	p := server.open(t)
	must(t, create(t, p, "heartbeat", "beat"))
	must(t, place.CheckConditions(t.Context(), p, "heartbeat"))
	if server.hurried {
		t.Error("a key was written again within the gap")
	}
}

func TestS3FindsTheBucketsRegion(t *testing.T) {
	useS3(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/") {
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			s3Error(http.StatusMovedPermanently, "PermanentRedirect")(w, r)
		}
	}))
	t.Setenv("AWS_ACCESS_KEY_ID", "ENV")
	t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
	must(t, create(t, open(t, "s3://bucket"), "file", "x"))
}

func TestS3LostReplies(t *testing.T) {
	var server oneObject
	p := server.open(t)
	server.lostReplies.Store(100)
	wantError(t, create(t, p, "file", "ours"), failure.ErrTryAgain)
	server.lostReplies.Store(0)
	must(t, create(t, p, "file", "ours"))
	for _, other := range []string{"our", "ours!", "mine"} {
		server.lostReplies.Store(1)
		wantError(t, create(t, p, "file", other), place.ErrChanged)
	}
	server.lostReplies.Store(1)
	must(t, place.CheckConditions(t.Context(), p, "file"))

	old := wantContent(t, p, "file", "ours")
	server.lostReplies.Store(1)
	must(t, p.Replace(t.Context(), "file", []byte("next"), old))
	wantContent(t, p, "file", "next")
	for _, other := range []string{"late", "no"} {
		server.lostReplies.Store(1)
		err := p.Replace(t.Context(), "file", []byte(other), old)
		wantError(t, err, place.ErrChanged)
	}
}

func TestS3Errors(t *testing.T) {
	for words, c := range map[string]struct {
		handler http.HandlerFunc
		kind    error
	}{
		"bucket does not exist":      {s3Error(404, "NoSuchBucket"), nil},
		"403 InvalidAccessKeyId":     {s3Error(403, "InvalidAccessKeyId"), nil},
		"501 NotImplemented":         {s3Error(501, "NotImplemented"), nil},
		"full":                       {s3Error(403, "QuotaExceeded"), failure.ErrTryAgain},
		"ConditionalRequestConflict": {s3Error(409, "ConditionalRequestConflict"), failure.ErrTryAgain},
	} {
		endpoint := serve(t, c.handler)
		useS3(t, endpoint)
		wantError(t, create(t, open(t, "s3://bucket/db"), "file", "x"), c.kind, words, "file in s3://bucket/db", endpoint, "no credentials")
	}
	wantError(t, open(t, "s3://bucket").Create(t.Context(), "file", nil, 5<<30+1), nil, "5 GiB")
}
