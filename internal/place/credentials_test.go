package place_test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/place"
)

// amazon stands in for S3, the service that grants roles, and an instance's metadata.
type amazon struct {
	signature     atomic.Value // of the last write: its key, region and token
	refusesRoles  atomic.Bool
	askedMetadata atomic.Bool
}

var signer = regexp.MustCompile(`Credential=(\w+)/\d+/([^/]+)`)

func (a *amazon) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	expires := time.Now().UTC().Format(time.RFC3339) // so that each request needs a renewal
	switch {
	case strings.HasPrefix(r.URL.Path, "/latest/"):
		a.askedMetadata.Store(true)
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
		if strings.HasSuffix(r.URL.Path, "/word") {
			fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":"INSTANCE","SecretAccessKey":%q,"Expiration":%q}`, secret, expires)
		} else {
			fmt.Fprint(w, "word")
		}
	case r.Method == http.MethodPost && a.refusesRoles.Load():
		reply(403, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>")(w, r)
	case r.Method == http.MethodPost:
		fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>ROLE</AccessKeyId>
<SecretAccessKey>%[2]s</SecretAccessKey><SessionToken>lent</SessionToken><Expiration>%[3]s</Expiration>
</Credentials></%[1]sResult></%[1]sResponse>`, r.FormValue("Action"), secret, expires)
	default:
		signature := "anonymous"
		if match := signer.FindStringSubmatch(r.Header.Get("Authorization")); match != nil {
			signature = strings.TrimSpace(match[1] + " " + match[2] + " " + r.Header.Get("X-Amz-Security-Token"))
		}
		a.signature.Store(signature)
	}
}

const profiles = `[profile lab]
aws_access_key_id = LAB
aws_secret_access_key = ` + secret + `
region = campus-1
[profile role]
role_arn = arn:aws:iam::123456789012:role/solver
source_profile = lab
[profile instance-role]
role_arn = arn:aws:iam::123456789012:role/solver
credential_source = Ec2InstanceMetadata
[profile process]
credential_process = echo ` + secret + `
`

func useProfiles(t *testing.T, more string) (server *amazon) {
	server = new(amazon)
	endpoint := serve(t, server.ServeHTTP)
	useS3(t, endpoint)
	must(t, os.WriteFile(os.Getenv("AWS_CONFIG_FILE"), []byte(profiles+strings.ReplaceAll(more, "ENDPOINT", endpoint)), 0o600))
	return server
}

func TestS3Credentials(t *testing.T) {
	for _, c := range []struct {
		variables, signed, refusing string
		kind                        error
	}{
		{signed: "anonymous"},
		{variables: "DEFAULTS_MODE=auto", signed: "anonymous"},
		{variables: "ACCESS_KEY_ID=ENV SECRET_ACCESS_KEY=" + secret + " SESSION_TOKEN=token REGION=test-1", signed: "ENV test-1 token"},
		{variables: "PROFILE=lab", signed: "LAB campus-1"},
		{variables: "PROFILE=role", signed: "ROLE us-east-1 lent"},
		{variables: "ROLE_ARN=arn:aws:iam::123456789012:role/solver WEB_IDENTITY_TOKEN_FILE=s3_test.go", signed: "ROLE us-east-1 lent"},
		{variables: "EC2_METADATA_DISABLED=false", signed: "INSTANCE us-east-1"},
		{variables: "PROFILE=instance-role", refusing: "AWS_EC2_METADATA_DISABLED"},
		{variables: "PROFILE=process", refusing: "credential_process"},
		{variables: "PROFILE=lob", refusing: "lob", kind: failure.ErrInput},
		{variables: "ACCESS_KEY_ID=ENV", refusing: "set both", kind: failure.ErrInput},
	} {
		t.Run(c.variables, func(t *testing.T) {
			server := useProfiles(t, "")
			for variable := range strings.FieldsSeq(c.variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv("AWS_"+name, value)
			}
			p, err := place.Open("s3://bucket")
			if err == nil {
				err = create(t, p, "file", "x")
			}
			if c.refusing != "" {
				wantError(t, err, c.kind, c.refusing)
			} else if err != nil || server.signature.Load() != c.signed {
				t.Errorf("signed by %q, %v; want %q", server.signature.Load(), err, c.signed)
			}
			if asked := server.askedMetadata.Load(); asked != (c.variables == "EC2_METADATA_DISABLED=false") {
				t.Errorf("the metadata service was asked: %t", asked)
			}
		})
	}
}

func TestS3GoesToTheProfilesEndpoint(t *testing.T) {
	const role = "role_arn = arn:aws:iam::123456789012:role/solver\nsource_profile = lab\n"
	for profile, signed := range map[string]string{
		"services = campus\n[services campus]\ns3 =\n  endpoint_url = ENDPOINT\n": "anonymous",
		"endpoint_url = ENDPOINT\n" + role:                                        "ROLE us-east-1 lent",
	} {
		server := useProfiles(t, "[default]\n"+profile)
		unset(t, "AWS_ENDPOINT_URL")
		if err := create(t, open(t, "s3://bucket"), "file", "x"); err != nil || server.signature.Load() != signed {
			t.Errorf("with %q: signed by %q, %v", profile, server.signature.Load(), err)
		}
	}
}

func TestS3RenewalThatFailsMayPass(t *testing.T) {
	server := useProfiles(t, "")
	t.Setenv("AWS_PROFILE", "role")
	p := open(t, "s3://bucket")
	server.refusesRoles.Store(true)
	wantError(t, create(t, p, "file", "x"), nil, "credentials", "AccessDenied")
	server.refusesRoles.Store(false)
	must(t, create(t, p, "file", "x"))
	server.refusesRoles.Store(true)
	wantError(t, create(t, p, "file", "x"), failure.ErrTryAgain, "credentials")
	server.refusesRoles.Store(false)
	must(t, create(t, p, "file", "x"))
}
