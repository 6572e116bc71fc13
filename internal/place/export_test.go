package place

import (
	"net/http"
	"testing"
	"time"
)

func set[T any](t *testing.T, variable *T, value T) {
	before := *variable
	*variable = value
	t.Cleanup(func() { *variable = before })
}

func SetLink(t *testing.T, f func(temporary, target string) error) { set(t, &link, f) }

func SetSilence(t *testing.T, limit time.Duration) { set(t, &silence, limit) }

// SetTransport makes the web a function, for a test with a clock of its own.
func SetTransport(t *testing.T, transport http.RoundTripper) { set(t, &client.Transport, transport) }

func ForgetSchemes(t *testing.T) { set(t, &schemes, nil) }
