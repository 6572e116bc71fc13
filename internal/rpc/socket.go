package rpc

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/chomp-cluster/chomp/internal/query"
)

const (
	socketDirPrefix = "chomp-socket-"
	socketName      = "query"

	// longestTempDir leaves room for the two within a socket's address, of about 104 bytes.
	longestTempDir = 64
)

// Unix returns the Dialer of a socket file.
func Unix(path string) Dialer {
	return func(ctx context.Context) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "unix", path) }
}

// ListenPrivately opens a socket that only this user can reach. RemoveSocket clears it away.
func ListenPrivately() (net.Listener, error) {
	parent := os.TempDir()
	if len(parent) > longestTempDir {
		parent = "/tmp"
	}
	removeDeadSockets(parent)
	private, err := os.MkdirTemp(parent, socketDirPrefix)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(private, socketName)
	listener, err := net.Listen("unix", path)
	if err != nil {
		RemoveSocket(path)
	}
	return listener, err
}

// RemoveSocket deletes only what ListenPrivately makes.
func RemoveSocket(path string) {
	if private := filepath.Dir(path); filepath.Base(path) == socketName && strings.HasPrefix(filepath.Base(private), socketDirPrefix) {
		_ = os.Remove(path)
		_ = os.Remove(private)
	}
}

// removeDeadSockets clears away what killed searches have left. Another user's cannot be reached.
func removeDeadSockets(parent string) {
	const startingTime = 2 * time.Second // in which one may have been made, and not yet listen
	files, _ := os.ReadDir(parent)       // leftovers do no harm
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), socketDirPrefix) || !file.IsDir() {
			continue
		} else if info, err := file.Info(); err != nil || time.Since(info.ModTime()) < startingTime {
			continue
		}
		path := filepath.Join(parent, file.Name(), socketName)
		conn, err := net.Dial("unix", path)
		if err == nil {
			_ = conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist) {
			RemoveSocket(path)
		}
	}
}

// DialSearch connects to the socket of a search, and outwaits one that is starting.
func DialSearch(ctx context.Context, socket string) (*Client, error) {
	const startingTime = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, startingTime)
	defer cancel()
	return NewClient(ctx, "the running search", Unix(socket), nil)
}

// Follow returns the Follower of a database that asks a search while one is running there.
func Follow(address string) *query.Follower {
	dial := func(ctx context.Context, socket string) (query.Database, error) { return DialSearch(ctx, socket) }
	return &query.Follower{Address: address, Dial: dial}
}
