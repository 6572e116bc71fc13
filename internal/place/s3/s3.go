// Package s3 lets place.Open take s3://bucket/prefix. A program imports it for that
// effect alone, so that other programs need not link an S3 client.
package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/place"
)

// largestFile is what S3 takes in one request. An upload in parts would leave them
// behind, unlisted and paid for, when its writer is killed.
const largestFile = 5 << 30

// WriteGap lies between two writes to one key, as Cloudflare and Google demand. Tests shorten it.
var WriteGap = time.Second

func init() { place.Register("s3", open) }

type bucket struct {
	client       *s3.Client
	name, prefix string
	region       atomic.Value // a string
	bareETags    atomic.Bool  // some Ceph servers refuse a quoted one in If-Match
	written      sync.Map     // when, by name
}

func open(u *url.URL) (place.Place, error) {
	prefix := strings.Trim(u.Path, "/")
	switch {
	case u.User != nil:
		return nil, failure.Input("an s3:// address cannot hold credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case u.Port() != "":
		return nil, failure.Input("s3:// must be followed by a bucket's name; a server's address goes in AWS_ENDPOINT_URL")
	case prefix == "." || prefix != "" && !fs.ValidPath(prefix):
		return nil, failure.Input("%q is not a valid prefix in a bucket", prefix)
	}
	client, err := sharedClient()
	if err != nil {
		return nil, err
	}
	b := &bucket{client: client, name: u.Host, prefix: prefix}
	b.region.Store(client.Options().Region)
	return b, nil
}

func (b *bucket) String() string {
	return (&url.URL{Scheme: "s3", Host: b.name, Path: b.prefix}).String()
}

func (b *bucket) key(name string) *string { return new(path.Join(b.prefix, name)) }

func (b *bucket) inRegion(o *s3.Options) { o.Region = b.region.Load().(string) }

// at says where a request went, and whether it was signed.
func (b *bucket) at(err error) error {
	if err == nil {
		return nil
	}
	options := b.client.Options()
	endpoint := cmp.Or(aws.ToString(options.BaseEndpoint), fmt.Sprint("Amazon S3 in ", b.region.Load()))
	if options.Credentials == nil {
		endpoint += ", with no credentials"
	}
	return fmt.Errorf("%w (at %s)", err, endpoint)
}

// describe gives the client's error its kind. It drops the server's own words, which may
// quote the request's credentials.
func (b *bucket) describe(err error) error {
	if cause, lacksKeys := errors.AsType[credentialsError](err); lacksKeys {
		return cause // less the SDK's account of its own layers
	}
	reply, hasReply := errors.AsType[*smithyhttp.ResponseError](err)
	if !hasReply {
		return err // there is none, or the request could not be made
	} else if reply.Response.Response == nil || reply.Response.StatusCode < http.StatusMultipleChoices {
		return place.NetworkError(reply.Err)
	}
	response, code := reply.Response.Response, http.StatusText(reply.Response.StatusCode)
	if refusal, isRefusal := errors.AsType[smithy.APIError](err); isRefusal {
		code = refusal.ErrorCode()
	}
	if region := response.Header.Get("X-Amz-Bucket-Region"); region != "" && b.region.Swap(region) != region {
		return failure.TryAgain("the bucket is in region %q", region)
	}
	switch code {
	case "NoSuchKey", "NotFound":
		return fs.ErrNotExist
	case "PreconditionFailed":
		return place.ErrChanged
	case "NoSuchBucket":
		return errors.New("the bucket does not exist")
	case "QuotaExceeded", "XMinioAdminBucketQuotaExceeded", "XMinioStorageFull", "InsufficientCapacity":
		return failure.TryAgain("the bucket is full (%s)", code)
	case "ConditionalRequestConflict", "OperationAborted", "RequestTimeout", "BadDigest", "IncompleteBody", "ExpiredToken":
		return failure.TryAgain("the server answered %d %s", response.StatusCode, code)
	}
	return place.StatusError(response, code)
}

func (b *bucket) get(ctx context.Context, name, header, value string, read func(*http.Response) error) error {
	input := &s3.GetObjectInput{Bucket: &b.name, Key: b.key(name)}
	object, err := b.client.GetObject(ctx, input, b.inRegion, s3.WithAPIOptions(smithyhttp.SetHeaderValue(header, value)))
	if err != nil {
		return b.at(b.describe(err))
	}
	defer object.Body.Close() //nolint:errcheck // only read
	return b.at(read(middleware.GetRawResponse(object.ResultMetadata).(*smithyhttp.Response).Response))
}

func (b *bucket) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	return b.get(ctx, name, "Range", place.RangeHeader(p, offset), func(response *http.Response) error {
		return place.ReadRange(response, p, offset)
	})
}

func (b *bucket) Read(ctx context.Context, name string, limit int64) (content []byte, version string, err error) {
	err = b.get(ctx, name, "Cache-Control", "no-cache", func(response *http.Response) (err error) {
		version = strings.Trim(response.Header.Get("ETag"), `"`)
		content, err = place.ReadWhole(response, limit)
		return err
	})
	return content, version, err
}

func (b *bucket) Create(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	return b.at(b.put(ctx, name, content, size, s3.PutObjectInput{IfNoneMatch: new("*")}))
}

// Replace stores a file as not to be cached: a CDN would keep it for a day, whatever a reader asks.
func (b *bucket) Replace(ctx context.Context, name string, content []byte, version string) error {
	input, bare := s3.PutObjectInput{CacheControl: new("no-cache")}, b.bareETags.Load()
	switch {
	case version == "":
		input.IfNoneMatch = new("*")
	case bare:
		input.IfMatch = &version
	default:
		input.IfMatch = new(`"` + version + `"`)
	}
	err := b.put(ctx, name, bytes.NewReader(content), int64(len(content)), input)
	if errors.Is(err, place.ErrChanged) && version != "" {
		var found *s3.HeadObjectOutput
		found, err = b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: b.key(name)}, b.inRegion)
		if err == nil && strings.Trim(aws.ToString(found.ETag), `"`) == version {
			b.bareETags.Store(!bare)
			return b.at(failure.TryAgain("the server refuses If-Match with the file's own version"))
		}
		err = cmp.Or(b.describe(err), place.ErrChanged)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = place.ErrChanged
	}
	return b.at(err)
}

func (b *bucket) put(ctx context.Context, name string, content io.ReaderAt, size int64, input s3.PutObjectInput) error {
	if size > largestFile {
		return fmt.Errorf("%d bytes are more than the 5 GiB that a file in a bucket may have", size)
	}
	// Every server checks Content-MD5, and so stores nothing that was altered on the way.
	sum := md5.New()
	if err := place.Copy(ctx, sum, content, size); err != nil {
		return err
	}
	input.Bucket, input.Key = &b.name, b.key(name)
	input.Body, input.ContentLength = io.NewSectionReader(content, 0, size), &size
	input.ContentMD5 = new(base64.StdEncoding.EncodeToString(sum.Sum(nil)))
	input.ContentType = new(cmp.Or(mime.TypeByExtension(path.Ext(name)), "application/octet-stream")) // for browsers
	if last, written := b.written.Load(name); written {
		time.Sleep(WriteGap - time.Since(last.(time.Time)))
	}
	_, err := b.client.PutObject(ctx, &input, b.inRegion)
	b.written.Store(name, time.Now())
	return b.describe(err)
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: b.key(name)}, b.inRegion)
	if err := b.describe(err); !errors.Is(err, fs.ErrNotExist) {
		return b.at(err)
	}
	return nil
}

func (b *bucket) List(ctx context.Context, folder string) (files []place.File, err error) {
	prefix := strings.TrimPrefix(*b.key(folder)+"/", "/")
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix, Delimiter: new("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx, b.inRegion)
		if err != nil {
			return nil, b.at(b.describe(err))
		}
		for _, inner := range page.CommonPrefixes {
			files = append(files, place.File{Name: strings.TrimPrefix(aws.ToString(inner.Prefix), b.prefix+"/")})
		}
		for _, object := range page.Contents {
			if key := aws.ToString(object.Key); key != prefix { // some tools mark a folder with an empty object
				files = append(files, place.File{Name: strings.TrimPrefix(key, b.prefix+"/"), Size: aws.ToInt64(object.Size)})
			}
		}
	}
	return files, nil
}
