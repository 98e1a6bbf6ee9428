package main

import (
	"maps"
	"slices"
)

const indexFile = "README.md"

// An index is the table of all trigger types, and how many of KEDA's there are and work.
type index struct {
	Rows          []row
	KEDA, Working int
}

// A row with no Link is a type that nothing serves.
type row struct{ Name, Link, ServedBy, Summary string }

var builtIn = []row{
	{"cpu", "../scaledobject.md", "The core", "Has the HPA scale on the pods' use of CPU"},
	{"memory", "../scaledobject.md", "The core", "Has the HPA scale on the pods' use of memory"},
	{"external", "../external.md", "The core", "Polls a scaler at an address"},
	{"external-push", "../external.md", "The core", "Polls a scaler at an address, and takes its pushes"},
}

// indexOf puts the types that work first.
func indexOf(pages []page, kedaTypes []string) index {
	served := map[string]row{}
	for _, r := range builtIn {
		served[r.Name] = r
	}
	for _, p := range pages {
		served[p.GetName()] = row{p.GetName(), p.GetName() + ".md", "`" + p.Binary + "`", p.Summary()}
	}
	all := index{KEDA: len(kedaTypes)}
	for _, name := range slices.Sorted(maps.Keys(served)) {
		all.Rows = append(all.Rows, served[name])
	}
	for _, name := range kedaTypes {
		if _, ok := served[name]; ok {
			all.Working++
		} else {
			all.Rows = append(all.Rows, row{Name: name})
		}
	}
	return all
}
