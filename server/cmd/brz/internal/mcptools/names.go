package mcptools

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/blast-radius-zero/brz/sandbox"
)

// builtins are the names that a program has with no import. A tool must not take one, since the program needs both.
var builtins = strings.Fields(`abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable chr classmethod compile
	complex copyright credits delattr dict dir display divmod enumerate eval exec exit filter float format frozenset get_ipython
	getattr globals hasattr hash help hex id input int isinstance issubclass iter len license list locals map max memoryview min
	next object oct open ord pow print property quit range repr reversed round set setattr slice sorted staticmethod str sum
	super tuple type vars zip`)

var notInName = regexp.MustCompile(`[^A-Za-z0-9_]`)

// nameTools gives each allowed tool its name in Python. That depends on the file alone, and not on which servers start.
func nameTools(servers []*server) {
	wanted := map[string]int{}
	for _, s := range servers {
		for _, tool := range s.Allow {
			wanted[notInName.ReplaceAllString(tool, "_")]++
		}
	}
	taken := map[string]bool{}
	for _, ownName := range []bool{true, false} { // those that can keep their own go first
		for _, s := range servers {
			for _, tool := range s.Allow {
				name := notInName.ReplaceAllString(tool, "_")
				if (wanted[name] == 1 && usable(name)) != ownName {
					continue
				}
				if !ownName {
					name = fmt.Sprintf("%.100s", notInName.ReplaceAllString(s.name, "_")+"_"+name)
				}
				if !usable(name) {
					name = "tool_" + name
				}
				for stem, n := name, 2; taken[name]; n++ {
					name = fmt.Sprint(stem, "_", n)
				}
				taken[name], s.names[tool] = true, name
			}
		}
	}
}

func usable(name string) bool {
	program := sandbox.Program{Code: "pass", Tools: []sandbox.Tool{{Name: name}}, OnEvent: func(sandbox.Event) error { return nil }}
	return program.Validate(sandbox.Profiles()[0]) == nil && !slices.Contains(builtins, name) && strings.Trim(name, "_") != ""
}
