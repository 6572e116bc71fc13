// Command bench times whole chomp processes and prints Markdown tables. Given
// another chomp, or a peer solver that takes ROWS COLS, it runs them in turn with
// ours and prints the ratios. It fails on any digest that is not the known one.
package main

import (
	"flag"
	"fmt"
	"log"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

var (
	chomp      = flag.String("chomp", "./chomp", "the binary to time")
	release    = flag.String("release", "", "another chomp to compare with")
	oneThread  = flag.Bool("one-thread", true, "also solve each board with --threads 1")
	peer       = flag.String("peer", "", "a solver to compare with")
	boards     = flag.String("boards", "8x10,10x42,17x17,7x70,5x200,4x1000,3x10000,3x20000,20x20", "the boards to solve")
	peerLimit  = flag.Uint64("peer-max-positions", 50_000_000_000, "the most positions that the peer is given on more than three rows")
	runs       = flag.Int("runs", 3, "runs of each chomp on a board, of which the median counts; one only if any takes 15 s")
	shapes     = flag.Bool("shapes", true, "also time shapes beside rectangles")
	diagrams   = flag.String("diagrams", "3x3x28,cells:95,5x5x5,3x3x36", "the boards of three dimensions, and by cells, to solve")
	sketch     = flag.String("sketch", "", "a solver to compare those with, which takes A B C or cells N")
	clusterRun = flag.String("cluster", "10x42", "the board to solve on two worker processes too; none if empty")
	traffic    = flag.String("traffic", "20x20", "the board on which to count a store's traffic; none if empty")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	speed := header("board", "default flags", "one thread", "speed-up", "release", "release / ours", "peer", "peer / ours")
	size := header("board", "bytes a P", "disk", "plan / disk", "memory", "plan / memory", "CPU time", "CPU ns a P", "plan / CPU time", "plan / time", "digest")
	for text := range strings.FieldsSeq(strings.ReplaceAll(*boards, ",", " ")) {
		board, err := notation.ParseBoard(text)
		if err != nil {
			log.Fatal(err)
		}
		speedRow, sizeRow, err := measureBoard(board)
		if err != nil {
			log.Fatalf("%v: %v", board, err)
		}
		log.Print(speedRow)
		speed, size = speed+speedRow, size+sizeRow
	}
	fmt.Printf("%s\n%s", speed, size)
	if *shapes {
		if err := compareShapes(); err != nil {
			log.Fatal(err)
		}
	}
	if *diagrams != "" {
		if err := compareDiagrams(); err != nil {
			log.Fatal(err)
		}
	}
	if *clusterRun != "" {
		if err := compareCluster(*clusterRun); err != nil {
			log.Fatal(err)
		}
	}
	if *traffic != "" {
		if err := measureTraffic(*traffic); err != nil {
			log.Fatal(err)
		}
	}
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func header(cells ...string) string {
	return row(cells...) + strings.Repeat("|---", len(cells)) + "|\n"
}

func seconds(s float64) string { return fmt.Sprintf("%.3g s", s) }

func ratio(a, b float64) string { return fmt.Sprintf("%.2f", a/b) }

// beside returns the cells that set another time, if there is one, beside ours.
func beside(theirs, ours measurement) string {
	if theirs.seconds == 0 {
		return "not run | "
	}
	return seconds(theirs.seconds) + " | " + ratio(theirs.seconds, ours.seconds)
}

// An estimate is what plan prints.
type estimate struct {
	Positions uint64  `json:"positions"`
	Disk      float64 `json:"disk_bytes"`
	Memory    float64 `json:"memory_bytes"`
	CPU       float64 `json:"cpu_seconds"`
	Seconds   float64 `json:"seconds"`
}

func measureBoard(board lattice.Board) (speedRow, sizeRow string, err error) {
	var plan estimate
	if _, err := measure(&plan, *chomp, "plan", board.String(), "--json"); err != nil {
		return "", "", err
	}
	notRun := func() (measurement, error) { return measurement{}, nil }
	single, released := notRun, notRun
	if *oneThread {
		single = solver(*chomp, board.String(), "--threads", "1")
	}
	if *release != "" {
		released = solver(*release, board.String())
	}
	medians, err := alternate(solver(*chomp, board.String()), single, released)
	if err != nil {
		return "", "", err
	}
	ours := medians[0]

	var theirs measurement
	if *peer != "" && (board.Rows <= 3 || plan.Positions <= *peerLimit) {
		theirs, err = measure(nil, *peer, fmt.Sprint(board.Rows), fmt.Sprint(board.Cols))
		if err != nil {
			return "", "", err
		}
	}
	disk, pPositions := float64(ours.disk), float64(ours.pPositions)
	speedRow = row(board.String(), seconds(ours.seconds), beside(medians[1], ours), beside(medians[2], ours), beside(theirs, ours))
	sizeRow = row(board.String(), ratio(disk, pPositions), humanize.IBytes(ours.disk), ratio(plan.Disk, disk),
		humanize.IBytes(ours.memory), ratio(plan.Memory, float64(ours.memory)),
		seconds(ours.cpu), fmt.Sprintf("%.0f", 1e9*ours.cpu/pPositions), ratio(plan.CPU, ours.cpu), ratio(plan.Seconds, ours.seconds), ours.digest)
	return speedRow, sizeRow, nil
}
