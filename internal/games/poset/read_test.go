package poset

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/chomp-cluster/chomp/internal/chomptest"
)

// summary lists the elements, then the relations as given.
func summary(p *Poset[string]) string {
	var relations []string
	for e, uppers := range p.above {
		for _, upper := range uppers {
			relations = append(relations, p.Elements[e]+"<"+p.Elements[upper])
		}
	}
	slices.Sort(relations)
	return strings.Join(p.Elements, "|") + " " + strings.Join(slices.Compact(relations), "|")
}

func TestSpellingsOfOnePoset(t *testing.T) {
	for _, file := range []string{
		"a < b\nb < c\na < d\nz\n",
		"# title\r\n\r\n'z'\r\na<b<c # a chain\r\nd > a",
		"c > b > a < d\nz\nz\na\na < b",
		"\ufeffa\u00a0<\u00a0b < c,,\n,,\na < d,,\nz,,",
		"a;<;b;<;c\na\t<\td\nz;;",
		`"a < b < c"` + "\n" + `"a","<","d"` + "\n" + `"z"`,
		`"""a"" < b < c"` + "\n'a' < “d”\nz",
	} {
		p, err := Read(strings.NewReader(file))
		if err != nil {
			t.Errorf("%q: %v", file, err)
		} else if got := summary(p); got != "a|b|c|d|z a<b|a<d|b<c" || !slices.Equal(p.Lone(), []string{"z"}) {
			t.Errorf("%q: got %s, with %v lone", file, got, p.Lone())
		}
	}
}

func TestNames(t *testing.T) {
	for file, want := range map[string]string{
		"{} < {a, b}\n{ a,b } < (1,2)": "(1,2)|{a,b}|{} {a,b}<(1,2)|{}<{a,b}",
		`"red apple" < x_1'`:           "red apple|x_1' red apple<x_1'",
		"-2<-1":                        "-1|-2 -2<-1",
		"é < a\ne\u0301 < b":           "a|b|é é<a|é<b",
	} {
		if got := summary(chomptest.Value(Read(strings.NewReader(file)))); got != want {
			t.Errorf("%q: got %s, want %s", file, got, want)
		}
	}
}

func TestBadFiles(t *testing.T) {
	var long, many strings.Builder
	for i := range 100 {
		fmt.Fprintf(&long, "e%02d < e%02d\n", i, (i+1)%100)
	}
	for i := range MaxElements + 1 {
		fmt.Fprintln(&many, i)
	}
	for file, cause := range map[string]string{
		"# nothing":                       "no elements",
		"a < a":                           "cycle a < a",
		"x < b < c < d < b\nd < a\nq < r": "cycle b < c < d < b",
		long.String():                     "e17 < ... 82 more < e00",
		many.String():                     "line 4097: the poset has more elements",
		"a < b\n\na <":                    `line 3: "a <": a name is missing`,
		"a << b":                          "missing",
		"My poset\na < b":                 "line 1",
		"a b":                             "needs quotes",
		"a,b":                             "needs quotes",
		"a < b, c":                        "needs quotes",
		"a < b; c < d":                    "needs quotes",
		"a <= b":                          "'='",
		"a≤b":                             "'≤'",
		"a < b#note":                      "'#'",
		"'a < b'":                         "needs quotes",
		"(a < b)":                         "not closed",
		"a->b":                            "arrow",
		"a <- b":                          "arrow",
		"a\u200b < b":                     "U+200B",
		"a < \x1b[2J":                     "U+001B",
		strings.Repeat("n", 101):          "limit of 100",
	} {
		_, err := Read(strings.NewReader(file))
		checkRefusal(t, err, cause)
	}
}

func FuzzRead(f *testing.F) {
	for _, file := range []string{"a < b < c\nd", "a < b\nb < a", `"x y" > {1, 2}`} {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		p, err := Read(strings.NewReader(file))
		if err != nil {
			checkRefusal(t, err, "")
			return
		}
		if len(slices.Concat(chains(p.above)...)) != len(p.Elements) || strings.ContainsFunc(summary(p), unicode.IsControl) {
			t.Errorf("%q gave %q", file, summary(p))
		}
	})
}
