package web

import (
	"bytes"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
)

const token = "a token: with a colon"

func secret(t *testing.T) *rpc.Secret {
	t.Helper()
	s, err := rpc.NewSecret(token + "\n")
	must(t, err)
	return s
}

func TestTokens(t *testing.T) {
	s, shared := siteOver(solved(t)), secret(t)
	handler := s.handler(Access{Secret: shared})
	for header, status := range map[string]int{
		"Bearer " + token: 200, "bearer " + token: 200,
		"": 401, "Bearer": 401, token: 401, "Bearer " + token[1:]: 401, "Bearer " + token + "x": 401, "Basic " + token: 401,
	} {
		r := request("/v1/status")
		r.Header.Set("Authorization", header)
		expect(t, handler, r, status, "")
	}
	for credentials, status := range map[[2]string]int{{"anyone", token}: 200, {"", token}: 200, {token, ""}: 401} {
		r := request("/")
		r.SetBasicAuth(credentials[0], credentials[1])
		expect(t, handler, r, status, "")
	}
	expect(t, handler, request("/elsewhere"), 401, "token")
	expect(t, s.handler(Access{Secret: shared, Public: true}), request("/v1/status"), 200, "done")
}

func TestForeignHosts(t *testing.T) {
	s := siteOver(solved(t))
	for host, status := range map[string]int{
		"localhost": 200, "LOCALHOST:80": 200, "127.0.0.1:7480": 200, "[::1]:7480": 200, "[::1]": 200,
		"": 403, "chomp.example": 403, "localhost.example:7480": 403, "127.0.0.1.example": 403, "0.0.0.0:7480": 403,
	} {
		r := request("/v1/status")
		r.Host = host
		expect(t, s.handler(Access{}), r, status, "")
		expect(t, s.handler(Access{Public: true}), r, 200, "")
	}
}

// An exposed listener claims an address beyond loopback, while the traffic stays on it.
type exposed struct{ net.Listener }

func (exposed) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero, Port: 7480} }

func TestBeyondLoopback(t *testing.T) {
	serve := func(access Access) (address string, log *bytes.Buffer, err error) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		port, err := newPort(exposed{listener}, access)
		if err != nil {
			return "", nil, errors.Join(err, listener.Close())
		}
		log = new(bytes.Buffer)
		t.Cleanup(port.Serve(Config{DB: query.Always(solved(t)), Log: slog.New(slog.NewTextHandler(log, nil))}))
		return listener.Addr().String(), log, nil
	}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}
	get := func(url, token string, status int) *tls.ConnectionState {
		t.Helper()
		r, err := http.NewRequest(http.MethodGet, url, nil)
		must(t, err)
		r.SetBasicAuth("", token)
		response, err := client.Do(r)
		must(t, err)
		must(t, response.Body.Close())
		if response.StatusCode != status {
			t.Errorf("%.80s: got %d, want %d", url, response.StatusCode, status)
		}
		return response.TLS
	}

	if _, _, err := serve(Access{}); !errors.Is(err, failure.ErrInput) {
		t.Errorf("with no token and no --public: %v", err)
	}

	address, _, err := serve(Access{Public: true})
	must(t, err)
	get("http://"+address+"/v1/status", "", 200)
	get("http://"+address+"/v1/positions/"+strings.Repeat("1,", maxHeaderBytes), "", 431)

	address, log, err := serve(Access{Secret: secret(t)})
	must(t, err)
	get("http://"+address+"/v1/status", token, 400)
	get("https://"+address+"/v1/status", "wrong", 401)
	certificate := get("https://"+address+"/v1/status", token, 200).PeerCertificates[0]
	if text := log.String(); !strings.Contains(text, fingerprint(certificate)) || !strings.Contains(text, pin(certificate)) ||
		!strings.Contains(text, "url=https://") || strings.Contains(text, token) {
		t.Errorf("the log should identify the certificate, and hide the token:\n%s", text)
	}
}
