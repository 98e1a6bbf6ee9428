package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestThePublishedSchemasMatchTheTypes(t *testing.T) {
	files, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		got, err := os.ReadFile(filepath.Join("../../../../docs/events", name))
		if diff := cmp.Diff(want, string(got)); err != nil || diff != "" {
			t.Errorf("%s is out of date; run make generate: %v\n%s", name, err, diff)
		}
	}
}

func TestKEDAsNineteenTypesCarryOnlyReasonAndMessage(t *testing.T) {
	entries := catalog()
	if plain := entries[len(entries)-1].types; len(plain) != 19 {
		t.Errorf("a type of Bellows' own has no payload in the catalog; these have none: %v", plain)
	}
}
