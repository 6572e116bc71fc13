package catalog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/record"
)

const (
	beatEvery = 2 * time.Second
	// A heartbeat from another machine is watched for longestSilence. The two clocks are
	// trusted only to tell that one is older than longDead.
	longestSilence = 10 * time.Second
	longDead       = time.Minute
)

// ErrSuperseded means that a later writer has claimed the database.
var ErrSuperseded = errors.New("has been claimed by another chomp, so this one stops")

// A heartbeat says that a writer lives. It keeps a second one from beginning; what stops
// one that has been superseded is the log.
type heartbeat struct {
	process
	Nonce string    `json:"nonce"`
	Place string    `json:"place"`
	At    time.Time `json:"at"`
}

// A WriterState is what can be known of a database's writer.
type WriterState int

// The states.
const (
	NoWriter WriterState = iota
	Writes
	// MayWrite is the state of one on another machine, which has not been heard of lately.
	MayWrite
)

// Writing describes a database's writer.
type Writing struct {
	State WriterState
	// Who names it, for messages.
	Who    string
	socket string
}

func (b heartbeat) writing(p place.Place) Writing {
	w := Writing{Who: fmt.Sprintf("process %d on %q, last heard of at %s", b.PID, b.Host, b.At.Format(time.RFC3339))}
	age, isOnTheWeb := time.Since(b.At).Abs(), place.IsReadOnly(p.String())
	switch {
	case b.Nonce == "":
	case b.isHere() && !isOnTheWeb:
		// A copy of the directory has its heartbeat too.
		if b.runs() && (b.Place == p.String() || sameDirectory(b.Place, p.String())) {
			w.State, w.socket = Writes, b.Socket
		}
	case age < longestSilence:
		w.State = Writes
	case age < longDead || isOnTheWeb: // a cache may be old
		w.State = MayWrite
	}
	return w
}

func sameDirectory(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// readHeartbeat takes one that is missing or damaged for nobody's.
func readHeartbeat(ctx context.Context, p place.Place) (b heartbeat, version string, err error) {
	version, err = readRecord(ctx, p, heartbeatName, &b)
	if errors.Is(err, failure.ErrDamaged) {
		return heartbeat{}, version, nil
	}
	return b, version, err
}

func writingIn(ctx context.Context, p place.Place) Writing {
	b, _, _ := readHeartbeat(ctx, p) // a place that cannot be read says so at the next file
	return b.writing(p)
}

// A pulse keeps this process's heartbeat going.
type pulse struct {
	place place.Place
	beat  heartbeat
	// earlierIsDead is false if the writer before may yet wake up.
	earlierIsDead bool
	superseded    atomic.Bool
	stop, stopped chan struct{}
}

// startPulse refuses while another writer lives, and waits for one that may be dead.
func startPulse(ctx context.Context, h home, options Options) (*pulse, error) {
	p := h.place
	earlier, version, err := readHeartbeat(ctx, p)
	if err != nil {
		return nil, err
	}
	writer := earlier.writing(p)
	inUse := fmt.Errorf("%s %w by another chomp (%s): stop that one, or give --take-over", h.placeAsNamed, ErrInUse, writer.Who)
	if writer.State != NoWriter && !options.TakeOver {
		if earlier.isHere() {
			return nil, inUse
		}
		options.log().Warn("waiting to see whether the last writer lives", "writer", writer.Who, "for", longestSilence)
		version, err = awaitSilence(ctx, p, earlier, inUse)
		if err != nil {
			return nil, err
		}
	}
	own := heartbeat{process: thisProcess(h.path, options.Socket), Nonce: record.NewID(), Place: p.String()}
	beating := &pulse{place: p, beat: own, stop: make(chan struct{}), stopped: make(chan struct{})}
	beating.earlierIsDead = earlier.Nonce == "" || earlier.isHere() && writer.State == NoWriter
	err = beating.write(ctx, version)
	if errors.Is(err, place.ErrChanged) {
		if options.TakeOver {
			return startPulse(ctx, h, options)
		}
		return nil, fmt.Errorf("%s %w by another chomp, which has just begun", h.placeAsNamed, ErrInUse)
	}
	if err == nil && place.IsRemote(p.String()) {
		err = place.CheckConditions(ctx, p, heartbeatName)
	}
	if err != nil {
		return nil, err
	}
	go beating.keepGoing(context.WithoutCancel(ctx))
	return beating, nil
}

// awaitSilence returns inUse at the first sign of life, or else the heartbeat's last version.
func awaitSilence(ctx context.Context, p place.Place, earlier heartbeat, inUse error) (version string, err error) {
	for deadline := time.Now().Add(longestSilence); time.Now().Before(deadline); {
		select {
		case <-time.After(beatEvery / 4):
		case <-ctx.Done():
			return "", ctx.Err()
		}
		var now heartbeat
		now, version, err = readHeartbeat(ctx, p)
		if err != nil || now.Nonce == "" {
			break
		} else if !now.At.Equal(earlier.At) {
			return "", inUse
		}
	}
	return version, err
}

func (p *pulse) write(ctx context.Context, version string) error {
	beat := p.beat
	beat.At = time.Now().UTC()
	return p.place.Replace(ctx, heartbeatName, record.Encode(beat), version)
}

// keepGoing leaves a place that is full or away to those who write results there.
func (p *pulse) keepGoing(ctx context.Context) {
	defer close(p.stopped)
	for {
		select {
		case <-time.After(beatEvery):
		case <-p.stop:
			return
		}
		now, version, err := readHeartbeat(ctx, p.place)
		if err == nil && now.Nonce != "" && now.Nonce != p.beat.Nonce {
			p.superseded.Store(true)
			return
		} else if err == nil {
			_ = p.write(ctx, version)
		}
	}
}

func (p *pulse) err() error {
	if p.superseded.Load() {
		return fmt.Errorf("%v %w", p.place, ErrSuperseded)
	}
	return nil
}

// end needs no report: a heartbeat that stays only makes the next writer wait a little.
func (p *pulse) end(ctx context.Context) {
	close(p.stop)
	<-p.stopped
	now, version, _ := readHeartbeat(ctx, p.place)
	if now.Nonce == p.beat.Nonce && p.place.Delete(ctx, heartbeatName) != nil {
		_ = p.place.Replace(ctx, heartbeatName, record.Encode(heartbeat{}), version) // a bucket may forbid deleting
	}
}
