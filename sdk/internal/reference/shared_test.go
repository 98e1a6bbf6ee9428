package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheSharedProgramsHaveTheirPluginsMains(t *testing.T) {
	const root = "../../.."
	sources, err := sharedSources(root)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range sources {
		if got, err := os.ReadFile(filepath.Join(root, path)); err != nil || string(got) != want {
			t.Errorf("%s is out of date (%v): run make generate", path, err)
		}
	}
}

func TestAMainThatDeclaresMoreIsRefused(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "plugins", "bellows-scaler-a")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte("package main\nfunc init() {}\nfunc main() {}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := programSource(root, []string{"bellows-scaler-a"}); err == nil || !strings.Contains(err.Error(), "may declare only main") {
		t.Errorf("got %v", err)
	}
}
