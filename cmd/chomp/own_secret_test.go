package main

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/rpc"
)

// ownSecret is the secret of the processes that a test starts with no token.
func ownSecret(t testing.TB) *rpc.Secret {
	t.Helper()
	secret, err := (*rpc.Secret)(nil).OrOwn()
	must(t, err)
	return secret
}

func TestWithNoTokenASearchAdmitsOnlyItsOwnUser(t *testing.T) {
	t.Parallel()
	coordinator := start(t, "coordinator", "8x10", "--listen", "127.0.0.1:0", "--stay")
	address := coordinator.awaitLog(`msg=listening address=(\S+) encrypted=true`)
	worker := []string{"worker", "--join", address, "--data", newPath(t)}
	stop := []string{"stop", "--server", address}
	status := []string{"status", "--server", address}
	for _, args := range [][]string{worker, stop, status} {
		stranger := command(t, args...)
		stranger.Env = append(stranger.Env, "XDG_CONFIG_HOME="+t.TempDir())
		launch(t, stranger).wait().expect(t, 1, "another user")
	}
	if _, err := rpc.NewClient(t.Context(), address, rpc.TCP(address), nil); err == nil {
		t.Error("the coordinator answers in plain text")
	}

	run(t, status...).expect(t, 0, "running")
	own := start(t, worker...)
	eventually(t, "the result", func() bool { return coordinator.stdout.String() != "" })
	run(t, "query", "8x10", "--server", address).expect(t, 0, "(4,9)")
	run(t, stop...).expect(t, 0)
	coordinator.wait().expect(t, 0)
	own.wait().expect(t, 0)
}

func TestWorkersAndStopNeverFallBackToPlainText(t *testing.T) {
	t.Parallel()
	address := start(t, "serve", "--db", solved(t, "4x5"), "--listen", "127.0.0.1:0").awaitLog(`address=(\S+) encrypted=false`)
	run(t, "status", "--server", address).expect(t, 0, "4x5")
	run(t, "worker", "--join", address, "--data", newPath(t)).expect(t, 1, "is not a coordinator, or is of an earlier release")
	run(t, "stop", "--server", address).expect(t, 1, "is not a coordinator, or is of an earlier release")
}

func TestATokenFileMayBeUTF16(t *testing.T) {
	t.Parallel()
	const token = "correct horse battery staple"
	file := filepath.Join(t.TempDir(), "token")
	wide := chomptest.Value(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(token + "\r\n")))
	must(t, os.WriteFile(file, wide, 0o600))
	if !chomptest.Value(rpc.LoadSecret(file)).Matches(token) {
		t.Error("it was read as another token")
	}
}
