package main

import "testing"

func TestBytesThatAreNotTextMatterOnlyInAPositionOrAName(t *testing.T) {
	t.Parallel()
	for _, file := range []string{
		"# Gr\xf6\xdfe\n8x10\n",
		"\xcf\xee\xe7\xe8\xf6\xe8\xe8\n8x10\n",
		"note;position\ncaf\xe9;8x10\n",
		"{\"note\":\"caf\xe9\",\"position\":\"8x10\"}\n",
	} {
		runIn(t, t.TempDir(), file, "query", "--file", "-").expect(t, 0, "(4,9)")
	}
	for _, file := range []string{
		"2,1\n8\xd710\n",
		"2,1\n5\xb2,3\n",
		"row1,row2\n5\xa0,3\n",
		"2,1\n{\"position\":\"8\xd710\"}\n",
		"2\x00,\x001\x00\n\x003\x00\n\x00",
	} {
		runIn(t, t.TempDir(), file, "query", "--file", "-").expect(t, 2, "line 2", "save the file as UTF-8")
	}
	runIn(t, t.TempDir(), "a < b # caf\xe9\n", "game", "poset", "-").expect(t, 0, "remove b")
	runIn(t, t.TempDir(), "a < b\n'caf\xe9' < b\n", "game", "poset", "-").expect(t, 2, "line 2", "save the file as UTF-8")
}

func TestAPosetsFirstLineIsNotGuessedAt(t *testing.T) {
	t.Parallel()
	const diamond = "\n0 < 1\n0 < 2\n1 < 3\n2 < 3\n"
	solve := func(first string) outcome { return runIn(t, t.TempDir(), first+diamond, "game", "poset", "-") }
	for _, first := range []string{"4", "Diamond", "Diamond,,", `"Diamond, small"`, "# note\n4"} {
		solve(first).expect(t, 2, "may be a title", "start it with #", "write '")
	}
	solve("# 4").expect(t, 0, "4 elements", "remove 3 ")
	solve("3").expect(t, 0, "4 elements", "remove 3 ")
	solve("'4'").expect(t, 0, "5 elements", "remove 0 ")
}
