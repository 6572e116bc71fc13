package check

import (
	"context"
	"errors"
	"iter"
	"math/bits"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/chomp-cluster/chomp/internal/check/rulecheck"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/segment/isa"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

const (
	// A full check is timed on this many pieces, or for this long, before it starts.
	probes    = 64
	probeTime = time.Second

	// A task has so many samples, or fewer on a large board: one takes a look-up for each cell.
	samplesPerTask = 2048
	lookupsPerTask = 1 << 22
	// A small sample is still cut into about so many tasks, so that its progress moves.
	fewestTasks = 128
	// distantSamplers wait side by side for what is too large to be kept here.
	distantSamplers = 32
	// On a wide box, few sampled positions have a transpose to compare with. One
	// more in this many is then drawn from the square corner, where all do.
	cornerShare = 8
)

// A reader gives the rule checks the sound segments.
type reader struct {
	*segment.Cursor
	ctx   context.Context
	ranks []uint64
}

func (c *checker) newReader(ctx context.Context) *reader {
	return &reader{Cursor: segment.NewCursor(ctx, c, isa.Go), ctx: ctx, ranks: make([]uint64, 512)}
}

func (s *reader) Each(lo, hi uint64, visit func([]uint64)) error {
	for s.Seek(lo); s.ctx.Err() == nil; {
		n, err := s.Read(s.ranks, hi)
		if n == 0 {
			return err
		}
		visit(s.ranks[:n])
	}
	return s.ctx.Err()
}

func (c *checker) pieces() iter.Seq[rulecheck.Piece] {
	limit := min(rulecheck.PieceRanks(c.box.MostCells()), max(c.sound.Len()/uint64(4*c.Threads), 1<<16))
	return c.rules.Pieces(limit, func(lo, hi uint64) uint64 { return c.sound.Count(lattice.Range{Lo: lo, Hi: hi}) })
}

// checkAll holds every stored position against the rules.
func (c *checker) checkAll(ctx context.Context) error {
	checkpoint := c.resume("rules")
	secondsPerRank, err := c.timeAll(ctx)
	if err != nil {
		return err
	}
	left := c.sound.Len() - checkpoint.earlier.Len()
	c.note("checking %s against the rules will take about %s on %s", notation.Plural(min(left, max(c.sound.Len(), 1)-1), "position"),
		notation.Duration(secondsPerRank*float64(left)), notation.Plural(uint64(c.Threads), "thread"))
	ranksOf := func(p rulecheck.Piece) lattice.Range { return lattice.Range{Lo: p.Lo, Hi: p.Hi} }
	c.report.Full, err = checkEach(ctx, c, checkpoint, c.pieces(), ranksOf, func() func(rulecheck.Piece, rulecheck.Report) error {
		return c.rules.NewChecker(c.newReader(ctx).Each).Check
	})
	return err
}

// unlessUnavailable passes over positions whose children are damaged or elsewhere.
// They are left out of the counts.
func unlessUnavailable(err error) error {
	if errors.Is(err, rulecheck.ErrUnavailable) {
		return nil
	}
	return err
}

// timeAll predicts the seconds for each rank of a full check, from pieces spread
// evenly over the stored ranks.
func (c *checker) timeAll(ctx context.Context) (float64, error) {
	var chosen []rulecheck.Piece
	var passed uint64
	for p := range c.pieces() {
		for passed += p.Hi - p.Lo; len(chosen) < probes && float64(passed) >= (float64(len(chosen))+0.5)/probes*float64(c.sound.Len()); {
			chosen = append(chosen, p)
		}
	}
	rules, began := c.rules.NewChecker(c.newReader(ctx).Each), time.Now()
	var timed, probed uint64
	var secondsPerRank float64
	for ; timed < uint64(len(chosen)) && time.Since(began) < probeTime && probed <= c.sound.Len()/16; timed++ {
		// In this order, any number of probes is spread out. The first is in the middle.
		p, start := chosen[(probes/2+bits.Reverse64(timed)>>(64-bits.Len(probes-1)))%uint64(len(chosen))], time.Now()
		err := unlessUnavailable(rules.Check(p, func(rulecheck.Breach, uint64) {}))
		if err != nil {
			return 0, err
		}
		secondsPerRank, probed = secondsPerRank+time.Since(start).Seconds()/float64(p.Hi-p.Lo), probed+p.Hi-p.Lo
	}
	return secondsPerRank / float64(max(timed, 1)) / float64(min(c.Threads, runtime.GOMAXPROCS(0))), nil
}

// checkSample holds some positions against the rules, and against their transposes.
func (c *checker) checkSample(ctx context.Context) error {
	all := lattice.Range{Lo: 1, Hi: c.box.Ranks().Hi}
	count, extra := min(c.Sample, c.sound.Count(all)), uint64(0)
	corner := lattice.Range{Lo: 1, Hi: c.rules.SquareRanks()}
	if corner != all && count < c.sound.Count(all) {
		extra = min(count/cornerShare, c.sound.Count(corner))
	}
	advance, stopMeter := c.meter("sample", count+extra)
	defer stopMeter()

	tasks := func(yield func([]lattice.Range) bool) {
		for batch := range c.strata(all, count) {
			if !yield(batch) {
				return
			}
		}
		c.strata(corner, extra)(yield)
	}
	threads := c.Threads
	if c.db != nil && c.db.IsRemote() {
		threads = max(threads, distantSamplers)
	}
	var checked, mirrored atomic.Uint64
	err := query.InParallel(ctx, threads, tasks, func() func([]lattice.Range) error {
		stored := c.newReader(ctx)
		record := c.recorder()
		sampler := c.rules.NewSampler(stored.IsP, func(breach rulecheck.Breach, rank uint64) {
			if !c.Full || breach == rulecheck.Asymmetric { // a full check would count the others again
				record(breach, rank)
			}
		})
		return func(strata []lattice.Range) error {
			defer advance(uint64(len(strata)))
			random := rand.New(rand.NewPCG(c.Seed, strata[0].Lo))
			for i, stratum := range strata {
				rank, err := stored.draw(random, stratum, i%2 == 0)
				if err == nil {
					err = sampler.Add(rank)
				}
				if err != nil {
					return err
				} else if err := ctx.Err(); err != nil {
					return err
				}
			}
			err := sampler.Flush()
			checked.Add(sampler.Checked)
			mirrored.Add(sampler.Mirrored)
			sampler.Checked, sampler.Mirrored = 0, 0
			return err
		}
	})
	c.report.Sample = &Sample{Tier: Tier{Checked: checked.Load()}, Mirrored: mirrored.Load(), Seed: c.Seed}
	return err
}

// strata cuts the sound ranks of r into count ranges of equal length, and yields
// them in batches. A range stops short at a gap.
func (c *checker) strata(r lattice.Range, count uint64) iter.Seq[[]lattice.Range] {
	parts, total := slices.Collect(c.sound.Within(r)), c.sound.Count(r)
	pairs := int(min(count/fewestTasks, samplesPerTask) / 2) // of a P-position and any other
	perTask := max(1, min(2*max(pairs, 1), lookupsPerTask/c.box.MostCells()))
	edge := func(i uint64) uint64 {
		high, low := bits.Mul64(i, total)
		edge, _ := bits.Div64(high, low, count)
		return edge
	}
	return func(yield func([]lattice.Range) bool) {
		var batch []lattice.Range
		for i, part, passed := uint64(0), 0, uint64(0); i < count; i++ {
			for edge(i)-passed >= parts[part].Len() {
				part, passed = part+1, passed+parts[part].Len()
			}
			start := parts[part].Lo - passed
			batch = append(batch, lattice.Range{Lo: start + edge(i), Hi: min(start+edge(i+1), parts[part].Hi)})
			if len(batch) == perTask || i+1 == count {
				if !yield(batch) {
					return
				}
				batch = nil
			}
		}
	}
}

// draw picks a rank of a stratum at random. P-positions are so rare that they
// have to be asked for: wantP moves on to the next one, if the stratum has any.
func (s *reader) draw(random *rand.Rand, stratum lattice.Range, wantP bool) (uint64, error) {
	rank := stratum.Lo + random.Uint64N(stratum.Len())
	if wantP {
		for _, part := range []lattice.Range{{Lo: rank, Hi: stratum.Hi}, stratum} {
			if p, found, err := s.Next(part); found || err != nil {
				return p, err
			}
		}
	}
	return rank, nil
}
