package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
)

// TestScripts runs testdata/*.txt. After a change of behaviour, run it with
// -rewrite and read the diff.
//
// A script's steps are "start" and "run". Ranges are written LO-HI.
//
//	start [collect] [block=N]    a scheduler for 3x3, over the records below it:
//	  RANGE HOLDER...            workers to expect, or else "collected" or "lost"
//	run                          the events below it, with a Dispatch after each:
//	  join W [RANGE...]          hello, hold and ready in one
//	  hello W | ready W | drain W | leave W | fetched W
//	  hold W RANGE [wrong]       a segment, or one with other answers
//	  lose W RANGE | collected RANGE | summon RANGE | locate RANGE
//	  running W ID [POSITIONS] | finish W ID | fail W ID | return W ID
//	  claim W ID                 finish without the segments
//	  wait DURATION [W...]       time passes, and all but these workers are heard
//	  solve W                    it finishes leases for as long as it gets any
//	  status | holders | await
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		s := &script{t: t}
		datadriven.RunTest(t, path, func(t *testing.T, step *datadriven.TestData) string {
			s.out.Reset()
			switch step.Cmd {
			case "start":
				s.start(step)
			case "run":
				for line := range strings.Lines(step.Input) {
					words := strings.Fields(line)
					fmt.Fprintln(&s.out, ">", strings.Join(words, " "))
					s.event(words[0], words[1:])
					s.dispatch()
				}
			default:
				step.Fatalf(t, "unknown step %q", step.Cmd)
			}
			return s.out.String()
		})
	})
}

func testConfig(tb testing.TB, board lattice.Board, blockSize uint64, collect bool) Config {
	tb.Helper()
	box, err := lattice.NewBox(board)
	if err != nil {
		tb.Fatal(err)
	}
	return Config{
		Plan: lattice.NewPlan(box, blockSize), Collect: collect,
		WorkerTimeout: 10 * time.Second, StallTimeout: 15 * time.Second, RejoinWait: 20 * time.Second,
	}
}

// result stands for the segment that every sound worker computes for a range.
func result(ranks lattice.Range, producer string) segment.Info {
	return segment.Info{Range: ranks, Count: 1, Digest: ranks.Lo<<32 | ranks.Hi, Producer: producer}
}

type script struct {
	*Scheduler
	t       *testing.T
	out     strings.Builder
	leases  map[uint64]Lease
	open    map[uint64]string // the leases that solve has yet to finish, and whose they are
	outcome string
}

func (s *script) start(step *datadriven.TestData) {
	blockSize := uint64(3)
	step.MaybeScanArgs(s.t, "block", &blockSize)
	config := testConfig(s.t, lattice.Board{Rows: 3, Cols: 3}, blockSize, step.HasArg("collect"))
	var records []Record
	for line := range strings.Lines(step.Input) {
		words := strings.Fields(line)
		if words[1] == "collected" || words[1] == "lost" {
			records = append(records, Record{Info: result(s.ranks(words[0]), "earlier"), Collected: words[1] == "collected"})
			continue
		}
		for _, holder := range words[1:] {
			config.Expected = append(config.Expected, Identity{Dir: holder, Name: holder})
		}
	}
	s.Scheduler = New(config, records)
	s.leases, s.open, s.outcome = map[uint64]Lease{}, map[uint64]string{}, ""
	s.out.WriteString("blocks:")
	for block := range s.Plan.BlocksIn(s.Plan.Ranks()) {
		s.out.WriteString(" " + span(s.Plan.BlockRanks(block)))
	}
	s.out.WriteString("\n")
	s.dispatch()
}

func (s *script) event(verb string, args []string) {
	if stage, isReport := map[string]Stage{"running": Running, "finish": Finished, "claim": Finished, "fail": Failed, "return": Returned}[verb]; isReport {
		report := Report{ID: s.number(args[1]), Stage: stage, Error: "boom"}
		if len(args) > 2 {
			report.Positions = s.number(args[2])
		}
		s.report(args[0], report, verb == "finish")
		return
	}
	if simple := map[string]func(string){"ready": s.Ready, "drain": s.Drain, "leave": s.Leave, "fetched": s.Fetched}[verb]; simple != nil {
		simple(args[0])
		return
	}
	switch verb {
	case "hello", "join":
		s.Join(Identity{Dir: args[0], Name: args[0], Address: args[0] + ":1", Threads: 1})
		for _, held := range args[1:] {
			s.Hold(args[0], result(s.ranks(held), args[0]), false)
		}
		if verb == "join" {
			s.Ready(args[0])
		}
	case "hold":
		info := result(s.ranks(args[1]), args[0])
		if slices.Contains(args, "wrong") {
			info.Digest++
		}
		s.Hold(args[0], info, false)
	case "lose":
		s.Lose(args[0], s.ranks(args[1]), "its copy is damaged")
	case "collected":
		if info := result(s.ranks(args[0]), ""); s.Wants(info) {
			s.Collected(info)
		} else {
			s.say("not wanted")
		}
	case "summon":
		s.say("asked: %v", s.Summon(s.ranks(args[0])))
	case "locate":
		for _, l := range s.Locate(s.ranks(args[0]), 10) {
			s.say("%s at %v, collected: %v", span(l.Range), l.Addresses, l.Collected)
		}
	case "wait":
		s.wait(args[0], args[1:])
	case "solve":
		s.solve(args[0])
	case "status":
		p := s.Progress()
		s.say("%d ranks and %d blocks done, %d ranks uncollected, %d blocks computed, by %v", p.RanksDone, p.BlocksDone, p.RanksUncollected, p.BlocksComputed, p.Produced)
		for _, w := range p.Workers {
			s.say("%s is %s", w.Name, w.State)
		}
	case "holders":
		holders, ranks := s.Holders()
		for _, h := range holders {
			s.say("%s has %d, awaited: %v", h.Name, h.Segments, h.Awaited)
		}
		s.say("only on workers: %s", span(ranks...))
	case "await":
		s.AwaitUnknown()
	default:
		s.t.Fatalf("unknown event %q", verb)
	}
}

func (s *script) report(store string, report Report, withSegments bool) {
	if withSegments {
		for _, output := range s.leases[report.ID].Outputs {
			s.Hold(store, result(output, store), false)
		}
	}
	if s.Report(store, report); report.Stage >= Finished {
		delete(s.open, report.ID)
	}
}

func (s *script) wait(duration string, silent []string) {
	length, err := time.ParseDuration(duration)
	if err != nil {
		s.t.Fatal(err)
	}
	for end := s.now + length; s.now < end; s.dispatch() {
		s.Tick(min(s.now+time.Second, end))
		for store := range s.workers {
			if !slices.Contains(silent, store) {
				s.Heard(store)
			}
		}
	}
}

// solve prints only what was computed, in order.
func (s *script) solve(store string) {
	var computed []lattice.Range
	for {
		ids := slices.Sorted(maps.Keys(s.open))
		i := slices.IndexFunc(ids, func(id uint64) bool { return s.open[id] == store })
		if i < 0 {
			break
		}
		computed = append(computed, s.leases[ids[i]].Outputs...)
		s.report(store, Report{ID: ids[i], Stage: Finished}, true)
		s.remember(s.Dispatch())
	}
	s.say("computed %s", span(computed...))
}

func (s *script) remember(output Output) {
	for _, order := range output.Orders {
		for _, l := range order.Leases {
			s.leases[l.ID], s.open[l.ID] = l, order.Dir
		}
	}
	maps.DeleteFunc(s.open, func(_ uint64, store string) bool { return s.workers[store] == nil || s.workers[store].state == away })
}

func (s *script) dispatch() {
	output := s.Dispatch()
	s.remember(output)
	for _, note := range output.Notes {
		s.say("note: %s", note)
	}
	for _, order := range output.Orders {
		for _, l := range order.Leases {
			s.say("%s: lease %d for %s", order.Dir, l.ID, span(l.Outputs...))
		}
		for _, part := range []struct {
			given bool
			text  string
		}{
			{len(order.Urgent) > 0, "send at once " + span(order.Urgent...)},
			{order.Release, "release"}, {order.Evict, "evict"},
		} {
			if part.given {
				s.say("%s: %s", order.Dir, part.text)
			}
		}
	}
	outcome := "running"
	if s.Err() != nil {
		outcome = "stopped: " + s.Err().Error()
	} else if s.Done() {
		outcome = "done"
	}
	if outcome != cmp.Or(s.outcome, "running") {
		s.say("%s", outcome)
	}
	s.outcome = outcome
}

func (s *script) say(format string, args ...any) { fmt.Fprintf(&s.out, "  "+format+"\n", args...) }

func (s *script) number(word string) uint64 {
	n, err := strconv.ParseUint(word, 10, 64)
	if err != nil {
		s.t.Fatal(err)
	}
	return n
}

func (s *script) ranks(word string) lattice.Range {
	lo, hi, _ := strings.Cut(word, "-")
	return lattice.Range{Lo: s.number(lo), Hi: s.number(hi)}
}

func span(ranges ...lattice.Range) string {
	var words []string
	for _, r := range ranges {
		words = append(words, fmt.Sprintf("%d-%d", r.Lo, r.Hi))
	}
	return strings.Join(words, " ")
}
