// Command reference writes docs/scalers from what each plugin says of itself.
package main

//go:generate go run . ../../..

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	scalerv1 "github.com/bellows-autoscaler/bellows/proto/bellows/scaler/v1"
	"github.com/bellows-autoscaler/bellows/sdk/host"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: reference REPOSITORY")
	}
	if err := generate(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func generate(ctx context.Context, root string) error {
	pages, err := describeAll(ctx, root)
	if err != nil {
		return err
	}
	files, err := render(pages)
	if err != nil {
		return err
	}
	// The whole directory is generated, so the page of a removed type goes too.
	dir := filepath.Join(root, "docs", "scalers")
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func describeAll(ctx context.Context, root string) ([]page, error) {
	bin, err := os.MkdirTemp("", "bellows-reference")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(bin)
	build := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", bin, "./plugins/bellows-scaler-...")
	build.Dir, build.Stderr = root, os.Stderr
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("build the plugins: %w", err)
	}
	binaries, err := os.ReadDir(bin)
	if err != nil {
		return nil, err
	}
	var pages []page
	for _, binary := range binaries {
		description, err := describe(ctx, filepath.Join(bin, binary.Name()))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", binary.Name(), err)
		}
		for _, t := range description.GetTriggerTypes() {
			example, _ := os.ReadFile(filepath.Join(root, "docs", "examples", t.GetName()+".yaml")) // a type may have none
			pages = append(pages, page{TriggerType: t, Binary: binary.Name(), Example: string(example)})
		}
	}
	return pages, nil
}

func describe(ctx context.Context, path string) (*scalerv1.DescribeResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	child, err := host.Launch(ctx, path, host.Options{})
	if err != nil {
		return nil, err
	}
	defer child.Stop()
	return scalerv1.NewScalerClient(child.Conn()).Describe(ctx, &scalerv1.DescribeRequest{})
}
