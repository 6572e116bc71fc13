package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/place"
)

// clients has one for each environment. A place is opened often, and must not sign in each time.
var clients sync.Map

func sharedClient() (*s3.Client, error) {
	environment := strings.Join(os.Environ(), "\x00")
	if client, known := clients.Load(environment); known {
		return client.(*s3.Client), nil
	}
	settings, err := loadSettings(context.Background())
	if err != nil {
		return nil, failure.Input("the AWS settings, such as AWS_PROFILE: %w", err)
	}
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		o.Retryer = aws.NopRetryer{} // package place retries, and must know that it did
		o.RetryMaxAttempts = 0
		o.UsePathStyle = o.BaseEndpoint != nil
		// Servers other than Amazon's may refuse its newer checksums.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.Credentials = aws.NewCredentialsCache(new(renewing))
		if aws.IsCredentialsProvider(settings.Credentials, (*ec2rolecreds.Provider)(nil)) && !asksMetadata() {
			o.Credentials = nil // the SDK's last resort was all that it found
		}
	})
	if address := client.Options().BaseEndpoint; address != nil {
		endpoint, err := url.Parse(*address)
		if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.User != nil {
			return nil, failure.Input("AWS_ENDPOINT_URL, or the profile's endpoint_url, must be http://HOST[:PORT] or https://HOST[:PORT]")
		}
	}
	clients.Store(environment, client)
	return client, nil
}

func asksMetadata() bool { return strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "false") }

func loadSettings(ctx context.Context) (aws.Config, error) {
	if (os.Getenv("AWS_ACCESS_KEY_ID") == "") != (os.Getenv("AWS_SECRET_ACCESS_KEY") == "") {
		return aws.Config{}, errors.New("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither")
	}
	metadata := imds.ClientDisabled
	if asksMetadata() {
		metadata = imds.ClientEnabled
	}
	options := []func(*config.LoadOptions) error{
		config.WithEC2IMDSClientEnableState(metadata),
		config.WithDefaultRegion("us-east-1"),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(place.Tune)),
		config.WithDefaultsMode(aws.DefaultsModeLegacy), // the others replace the dialer
		config.WithLogger(logging.Nop{}),
	}
	settings, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil || settings.BaseEndpoint == nil {
		return settings, err
	}
	// The SDK makes its clients for roles before it reads the endpoint, so they would go to Amazon.
	atEndpoint := func(o *sts.Options) { o.BaseEndpoint = cmp.Or(o.BaseEndpoint, settings.BaseEndpoint) }
	forRoles := config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) {
		if client, isMade := o.Client.(*sts.Client); isMade {
			o.Client = sts.New(client.Options(), atEndpoint)
		}
	})
	forTokens := config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
		if client, isMade := o.Client.(*sts.Client); isMade {
			o.Client = sts.New(client.Options(), atEndpoint)
		}
	})
	return config.LoadDefaultConfig(ctx, append(options, forRoles, forTokens)...)
}

// renewing reads the settings afresh for each renewal, since other programs rewrite the
// keys in them during a long search.
type renewing struct{ hasWorked atomic.Bool }

type credentialsError struct{ error }

func (e credentialsError) Unwrap() error { return e.error }

func (r *renewing) Retrieve(ctx context.Context) (keys aws.Credentials, err error) {
	settings, err := loadSettings(ctx)
	if err == nil {
		keys, err = settings.Credentials.Retrieve(ctx)
	}
	if err == nil {
		r.hasWorked.Store(true)
		const margin = time.Minute
		keys.Expires = cmp.Or(keys.Expires, time.Now().Add(2*margin)).Add(-margin)
		keys.CanExpire = true
		return keys, nil
	}
	if _, isProcess := errors.AsType[*processcreds.ProviderError](err); isProcess {
		err = errors.New("the profile's credential_process gave none") // the SDK would quote its output
	}
	err = fmt.Errorf("cannot get AWS credentials: %s", err.Error())
	if r.hasWorked.Load() {
		err = failure.Mark(failure.ErrTryAgain, err)
	}
	return aws.Credentials{}, credentialsError{err}
}
