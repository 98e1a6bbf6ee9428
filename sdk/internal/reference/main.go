// Command reference writes what is generated from the first-party scalers' own descriptions: their
// pages in docs/scalers, the index, the README's count, the files in plugins/descriptions,
// and the programs that they share.
package main

//go:generate go run . ../../..

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
)

const (
	binaryPrefix    = "bellows-scaler-"
	pagesDir        = "docs/scalers/"
	descriptionsDir = "plugins/descriptions/"
	// The core holds the list, which it needs to tell a missing plugin from a misspelt type.
	kedaTypesFile = "core/internal/plugin/catalog/kedatypes.txt"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: reference REPOSITORY [FAMILY...], where a FAMILY is a name such as redis")
	}
	if err := generate(context.Background(), os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

// generate writes the files of the named families, and the shared programs. With no name, it writes everything.
func generate(ctx context.Context, root string, names []string) error {
	families, err := describeFamilies(ctx, root, names)
	if err != nil {
		return err
	}
	kedaTypes, err := os.ReadFile(filepath.Join(root, kedaTypesFile))
	if err != nil {
		return err
	}
	var pages []page
	files, err := sharedSources(root)
	if err != nil {
		return err
	}
	for _, f := range families {
		if files[descriptionsDir+strings.TrimPrefix(f.binary, binaryPrefix)+".json"], err = descriptionFile(f.description); err != nil {
			return err
		}
		for _, t := range f.description.GetTriggerTypes() {
			example, _ := os.ReadFile(filepath.Join(root, "docs", "examples", t.GetName()+".yaml")) // checkPage reports a missing one.
			pages = append(pages, page{TriggerType: t, Binary: f.binary, Example: string(example)})
		}
	}
	var problems []error
	for _, p := range pages {
		problems = append(problems, checkPage(p, strings.Fields(string(kedaTypes))))
	}
	rendered, err := render(pages, strings.Fields(string(kedaTypes)))
	if err := errors.Join(append(problems, err)...); err != nil {
		return err
	}
	if len(names) > 0 {
		delete(rendered, indexFile)
	} else if err := prepareSharedFiles(root, indexOf(pages, strings.Fields(string(kedaTypes))), files); err != nil {
		return err
	}
	for name, text := range rendered {
		files[pagesDir+name] = text
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// prepareSharedFiles adds the README to files, and removes the generated files, so that those of a removed type go too.
func prepareSharedFiles(root string, all index, files map[string]string) error {
	readme, err := os.ReadFile(filepath.Join(root, "README.md"))
	if err != nil {
		return err
	}
	if files["README.md"], err = all.withCount(string(readme)); err != nil {
		return fmt.Errorf("README.md: %w", err)
	}
	for _, pattern := range []string{pagesDir + "*.md", descriptionsDir + "*.json"} {
		paths, _ := filepath.Glob(filepath.Join(root, pattern))
		for _, path := range paths {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}
