package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

type measurement struct {
	seconds, cpu                        float64
	memory, disk, positions, pPositions uint64
	digest                              string
}

// measure runs a process to its end, and decodes its JSON into result unless nil.
func measure(result any, program string, args ...string) (m measurement, err error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return m, err
	}
	peak := chomptest.WatchAnonymousMemory(cmd.Process.Pid)
	err = cmd.Wait()
	m.seconds, m.memory = time.Since(began).Seconds(), peak()
	if err != nil {
		return m, fmt.Errorf("%v: %w: %s", cmd, err, &stderr)
	}
	m.cpu = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	if result != nil {
		err = json.Unmarshal(stdout.Bytes(), result)
	}
	return m, err
}

// alternate runs each kind of trial in turn, so that all meet the same machine, and
// returns the median of each.
func alternate(trials ...func() (measurement, error)) ([]measurement, error) {
	const longRun = 15 // seconds
	all, longest := make([][]measurement, len(trials)), 0.0
	for run := 0; run == 0 || run < *runs && longest < longRun; run++ {
		for i, trial := range trials {
			m, err := trial()
			if err != nil {
				return nil, err
			}
			all[i], longest = append(all[i], m), max(longest, m.seconds)
		}
	}
	var medians []measurement
	for _, ms := range all {
		slices.SortFunc(ms, func(a, b measurement) int { return cmp.Compare(a.seconds, b.seconds) })
		medians = append(medians, ms[len(ms)/2])
	}
	return medians, nil
}

// scratch makes a directory here, because the system's may not be on a disk.
func scratch(use func(dir string) (measurement, error)) (measurement, error) {
	here, err := os.Getwd() // a relative XDG_CONFIG_HOME is refused
	if err != nil {
		return measurement{}, err
	}
	dir, err := os.MkdirTemp(here, "chomp-bench-")
	if err != nil {
		return measurement{}, err
	}
	m, err := use(dir)
	return m, errors.Join(err, os.RemoveAll(dir))
}

func solver(program, board string, flags ...string) func() (measurement, error) {
	return func() (measurement, error) {
		return scratch(func(db string) (measurement, error) {
			return search(program, db, append([]string{"solve", board}, flags...))
		})
	}
}

// search measures a verb that makes a database, and checks its digest.
func search(program, db string, args []string) (measurement, error) {
	var result struct {
		Rows, Cols, Cells int
		Sides             lattice.Sides
		Shape             lattice.Position // not from a release that knows of none
		Positions         uint64           `json:"positions"`
		PPositions        uint64           `json:"p_positions"`
		Digest            string           `json:"digest"`
	}
	m, err := measure(&result, program, append(args, "--db", db, "--json")...)
	if err != nil {
		return m, err
	}
	board := lattice.Board{Rows: result.Rows, Cols: result.Cols, Sides: result.Sides, Cells: result.Cells}
	if result.Shape != nil {
		board = lattice.BoardOf(result.Shape)
	}
	if err := checkKnown(board, result.Digest, result.PPositions); err != nil {
		return m, err
	}
	m.positions, m.pPositions, m.digest = result.Positions, result.PPositions, result.Digest
	files, err := os.ReadDir(db)
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			return m, err
		}
		m.disk += uint64(info.Size())
	}
	return m, err
}

func checkKnown(board lattice.Board, digest string, pPositions uint64) error {
	if terms := known.Sequence("A112470"); 0 < board.Cells && board.Cells <= len(terms) {
		var want uint64
		for _, term := range terms[:board.Cells] {
			want += term
		}
		if want != pPositions {
			return fmt.Errorf("%v has %d P-positions, and the known answer is %d", board, pPositions, want)
		}
	}
	boxes := known.Boxes()
	for _, solid := range known.Solids() {
		boxes = append(boxes, solid.Box)
	}
	for _, want := range boxes {
		if want.Board == board.Wide() && (want.Digest != digest || want.PPositions != pPositions) {
			return fmt.Errorf("%v has digest %s and %d P-positions, and the known answer is %+v", board, digest, pPositions, want)
		}
	}
	return nil
}
