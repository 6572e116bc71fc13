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
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/place"
)

// largestFile is what S3 takes in one request. An upload in parts would leave them
// behind, unlisted and paid for, when its writer is killed.
const largestFile = 5 << 30

func init() { place.Register("s3", open) }

type bucket struct {
	client       *minio.Core
	name, prefix string
}

func open(u *url.URL) (place.Place, error) {
	if u.User != nil {
		return nil, failure.Input("an s3:// address cannot hold credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if s3utils.CheckValidBucketName(u.Host) != nil || u.Port() != "" {
		return nil, failure.Input("s3:// must be followed by a bucket's name; a server's address goes in AWS_ENDPOINT_URL")
	}
	prefix := strings.Trim(u.Path, "/")
	if prefix == "." || prefix != "" && !fs.ValidPath(prefix) {
		return nil, failure.Input("%q is not a valid prefix in a bucket", prefix)
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" {
		return nil, failure.Input("AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL must be http://HOST[:PORT] or https://HOST[:PORT]")
	}
	keys, err := findCredentials()
	if err != nil {
		return nil, err
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds:      keys,
		Secure:     endpoint.Scheme == "https",
		Region:     cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		Transport:  place.Transport,
		MaxRetries: 1, // package place retries, and must know that it did
	})
	if err != nil {
		return nil, failure.Input("the S3 endpoint: %w", err)
	}
	return &bucket{client, u.Host, prefix}, nil
}

func (b *bucket) String() string {
	return (&url.URL{Scheme: "s3", Host: b.name, Path: b.prefix}).String()
}

// describe gives the client's error its kind. It drops the server's own words, which may
// quote the request's credentials.
func describe(err error) error {
	if err == nil || errors.Is(err, errProfile) {
		return err
	}
	var reply minio.ErrorResponse
	if !errors.As(err, &reply) {
		return place.NetworkError(err)
	}
	switch reply.Code {
	case minio.NoSuchKey:
		return fs.ErrNotExist
	case minio.PreconditionFailed:
		return place.ErrChanged
	case minio.NoSuchBucket:
		return errors.New("the bucket does not exist")
	case "QuotaExceeded", "XMinioAdminBucketQuotaExceeded", "XMinioStorageFull", "InsufficientCapacity":
		return failure.TryAgain("the bucket is full (%s)", reply.Code)
	case "ConditionalRequestConflict", "OperationAborted", "RequestTimeout", "SlowDown", "BadDigest", "IncompleteBody":
		return failure.TryAgain("the server answered %d %s", reply.StatusCode, reply.Code)
	}
	return place.StatusError(reply.StatusCode, strings.TrimPrefix(reply.Code, fmt.Sprint(reply.StatusCode, " ")))
}

func (b *bucket) get(ctx context.Context, name, header, value string) (io.ReadCloser, minio.ObjectInfo, http.Header, error) {
	var options minio.GetObjectOptions
	options.Set(header, value)
	return b.client.GetObject(ctx, b.name, path.Join(b.prefix, name), options)
}

func (b *bucket) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	body, _, header, err := b.get(ctx, name, "Range", place.RangeHeader(p, offset))
	if err != nil {
		return describe(err)
	}
	defer body.Close() //nolint:errcheck // only read
	return place.ReadRange(header, body, p, offset)
}

func (b *bucket) Read(ctx context.Context, name string, limit int64) ([]byte, string, error) {
	body, info, header, err := b.get(ctx, name, "Cache-Control", "no-cache")
	if err != nil {
		return nil, "", describe(err)
	}
	defer body.Close() //nolint:errcheck // only read
	content, err := place.ReadWhole(header, body, limit)
	return content, info.ETag, err
}

func (b *bucket) Create(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	_, err := b.put(ctx, name, content, size, "")
	if errors.Is(err, place.ErrChanged) {
		return fs.ErrExist
	}
	return err
}

func (b *bucket) Replace(ctx context.Context, name string, content []byte, version string) (string, error) {
	newVersion, err := b.put(ctx, name, bytes.NewReader(content), int64(len(content)), version)
	if errors.Is(err, fs.ErrNotExist) {
		return "", place.ErrChanged
	}
	return newVersion, err
}

func (b *bucket) put(ctx context.Context, name string, content io.ReaderAt, size int64, version string) (string, error) {
	if size > largestFile {
		return "", fmt.Errorf("%d bytes are more than the 5 GiB that a file in a bucket may have", size)
	}
	// Every server checks Content-MD5, and so stores nothing that was altered on the way.
	sum := md5.New()
	if err := place.Copy(ctx, sum, content, size); err != nil {
		return "", err
	}
	options := minio.PutObjectOptions{DisableContentSha256: true}
	if version == "" {
		options.SetMatchETagExcept("*")
	} else {
		options.SetMatchETag(version)
	}
	info, err := b.client.PutObject(ctx, b.name, path.Join(b.prefix, name), io.NewSectionReader(content, 0, size), size,
		base64.StdEncoding.EncodeToString(sum.Sum(nil)), "", options)
	return info.ETag, describe(err)
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	err := describe(b.client.RemoveObject(ctx, b.name, path.Join(b.prefix, name), minio.RemoveObjectOptions{}))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (b *bucket) List(ctx context.Context, folder string) ([]place.File, error) {
	prefix := strings.TrimPrefix(path.Join(b.prefix, folder)+"/", "/")
	var files []place.File
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: prefix}) {
		if object.Err != nil {
			return nil, describe(object.Err)
		}
		if object.Key != prefix { // some tools mark a folder with an empty object
			files = append(files, place.File{Name: strings.TrimPrefix(object.Key, b.prefix+"/"), Size: object.Size})
		}
	}
	return files, ctx.Err() // the client ends a cancelled listing as if it were complete
}
