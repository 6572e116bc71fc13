package main

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// compareDiagrams times boards of three dimensions and by cells on two threads, beside
// their plans and another solver.
func compareDiagrams() error {
	table := header("board", "two threads", "CPU time", "plan / CPU time", "memory", "plan / memory", "disk", "plan / disk",
		"sketch", "sketch / ours", "digest")
	for text := range strings.FieldsSeq(strings.ReplaceAll(*diagrams, ",", " ")) {
		line, err := measureDiagram(text)
		if err != nil {
			return fmt.Errorf("%s: %w", text, err)
		}
		table += line
	}
	fmt.Printf("\n%s", table)
	return nil
}

func measureDiagram(text string) (string, error) {
	board, err := notation.ParseBoard(text)
	if err != nil {
		return "", err
	}
	var plan estimate
	if _, err := measure(&plan, *chomp, "plan", text, "--threads", "2", "--json"); err != nil {
		return "", err
	}
	medians, err := alternate(solver(*chomp, text, "--threads", "2"), func() (measurement, error) {
		const mostPositions = 10_000_000_000 // it keeps a bit for each
		if *sketch == "" || plan.Positions > mostPositions {
			return measurement{}, nil
		}
		return measure(nil, *sketch, strings.Fields(strings.NewReplacer("x", " ", ":", " ").Replace(board.String()))...)
	})
	if err != nil {
		return "", err
	}
	ours := medians[0]
	return row(text, seconds(ours.seconds), seconds(ours.cpu), ratio(plan.CPU, ours.cpu),
		humanize.IBytes(ours.memory), ratio(plan.Memory, float64(ours.memory)),
		humanize.IBytes(ours.disk), ratio(plan.Disk, float64(ours.disk)), beside(medians[1], ours), ours.digest), nil
}
