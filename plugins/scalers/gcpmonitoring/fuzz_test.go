package gcpmonitoring

import (
	"strconv"
	"testing"
)

// FuzzChoosesProject holds that what a quoted value says never decides whether the project's clause is added.
func FuzzChoosesProject(f *testing.F) {
	for _, seed := range []string{"jobs", ` project="other`, `\" resource.label."project_id"=`, `\`} {
		f.Add(seed, "b")
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		filter := "metric.type = " + strconv.Quote(first) + ` AND metric.labels."a" != one_of(` + strconv.Quote(second) + ")"
		if choosesProject(filter) {
			t.Errorf("%s is taken to choose a project", filter)
		}
		if filter += ` AND resource.labels."project_id" = "p"`; !choosesProject(filter) {
			t.Errorf("%s is taken to choose no project", filter)
		}
	})
}
