package main

import (
	"encoding/xml"
	"strings"
	"testing"
)

// printsExactly runs each command line, and compares its exit code and standard output.
func printsExactly(t *testing.T, code int, cases map[string]string) {
	t.Helper()
	for args, want := range cases {
		if o := run(t, strings.Fields(args)...); o.code != code || o.stdout != want {
			t.Errorf("%s: want exit %d and %q, got %v", args, code, want, o)
		}
	}
}

func TestPeriods(t *testing.T) {
	printsExactly(t, 0, map[string]string{
		"periods 1 120 5,3 0 --json": `{"lower":[1],"settled":true,"period":0,"start":3,"differences":[]}
{"lower":[120],"settled":true,"period":2,"start":170,"differences":[72,70]}
{"lower":[5,3],"settled":true,"period":4,"start":9,"differences":[3,5,6,6]}
{"lower":[0],"settled":true,"period":1,"start":0,"differences":[1]}
`,
		"periods --rows 3 --max 2 --format csv": "lower,period,start,differences\n0,1,0,1\n1,0,3,\n2,1,2,2\n",
		"periods --max 399 --min-period 2":      "lower       period    start  differences\n120              2      170  72 70\n",
	})
	printsExactly(t, 4, map[string]string{
		"periods 120 2 --max-width 200 --json": `{"lower":[120],"settled":false}
{"lower":[2],"settled":true,"period":1,"start":2,"differences":[2]}
`,
	})
	for args, cause := range map[string]string{
		"periods":                     "give either",
		"periods 5 --max 5":           "give either",
		"periods 5 --rows 4":          "--rows goes with --max",
		"periods --rows 2 --max 5":    "at least 3",
		"periods 3,5":                 "rise",
		"periods 5 200001":            "limit for the third row is 200,000",
		"periods --rows 20 --max 100": "limit",
	} {
		run(t, strings.Fields(args)...).expect(t, 2, cause)
	}
}

func TestExportOfLowerRowsAndCounts(t *testing.T) {
	export := "export --db " + solved(t, "3x7") + " "
	printsExactly(t, 0, map[string]string{
		export + "--lower 3":                                                  "row1,row2,row3\n5,5,3\n6,3,3\n7,4,3\n",
		export + "--lower 0 --box 2x2":                                        "row1,row2\n1,0\n2,1\n",
		export + "--lower 3 --notation counts":                                "height1,height2,height3\n0,2,3\n3,0,3\n3,1,3\n",
		export + "--box 3x2 --notation counts-tallest-first":                  "height3,height2,height1\n0,0,1\n0,1,1\n1,1,0\n",
		export + "--lower 3 --box 3x5 --notation counts-tallest-first --json": `{"position":[5,5,3],"counts":[3,2,0]}` + "\n",
	})
	printsExactly(t, 4, map[string]string{export + "--lower 8": "", export + "--lower 2,1 --format svg": ""})
	printsExactly(t, 2, map[string]string{export + "--format svg": "", export + "--lower x": "", export + "--lower=": ""})

	var picture struct {
		Title string `xml:"title"`
		Dots  []struct {
			X int `xml:"cx,attr"`
			Y int `xml:"cy,attr"`
		} `xml:"circle"`
	}
	must(t, xml.Unmarshal([]byte(run(t, strings.Fields(export+"--lower 3 --format svg")...).expect(t, 0).stdout), &picture))
	// 5,5,3 lies right of and below 6,3,3 and 7,4,3, which are level.
	dots := picture.Dots
	if picture.Title != "3 P-positions inside 3x7 with the lower rows 3" || len(dots) != 3 ||
		dots[1].X >= dots[2].X || dots[2].X >= dots[0].X || dots[1].Y != dots[2].Y || dots[0].Y <= dots[1].Y {
		t.Errorf("got %+v", picture)
	}
}

func TestQueryLength(t *testing.T) {
	const square = `{"position":[2,2],"outcome":"N","winning_moves":[{"row":2,"col":2,"length":3}],"length":3`
	printsExactly(t, 0, map[string]string{
		"query 1 --length --json":                            `{"position":[1],"outcome":"P","winning_moves":[],"length":0}` + "\n",
		"query 2x2 --length --json --db " + solved(t, "2x2"): square + "}\n",
		"query 2x2 --length --line --json":                   square + `,"line":[{"row":2,"col":2},{"row":1,"col":2},{"row":2,"col":1},{"row":1,"col":1}]}` + "\n",
	})
	runIn(t, t.TempDir(), "4x7\n30x30\n5x6\n", "query", "--length", "--line", "--file", "-").
		expect(t, 2, "lasts 17 plies", "lasts 15 plies", "A best line", "line 2: ", "of free memory")
}
