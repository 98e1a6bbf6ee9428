package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	scalerv1 "github.com/bellows-autoscaler/bellows/proto/bellows/scaler/v1"
	"github.com/bellows-autoscaler/bellows/sdk/host"
)

// A family is one first-party scaler binary.
type family struct {
	binary      string
	description *scalerv1.DescribeResponse
}

// describeFamilies asks each named family, or all, what it serves. Linking is slow, so it builds
// one program from all their packages, which serves the family that its file is named after.
func describeFamilies(ctx context.Context, root string, names []string) ([]family, error) {
	families := listFamilies(root, names)
	dir, err := os.MkdirTemp("", "bellows-reference")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	program, err := buildProgram(ctx, root, dir, families)
	if err != nil {
		return nil, err
	}
	for i, f := range families {
		path := filepath.Join(dir, f.binary)
		if err = os.Symlink(program, path); err == nil {
			families[i].description, err = describe(ctx, path)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.binary, err)
		}
	}
	return families, nil
}

func listFamilies(root string, names []string) (families []family) {
	for _, name := range names {
		families = append(families, family{binary: binaryPrefix + name})
	}
	if len(names) == 0 {
		for _, binary := range listBinaries(root, binaryPrefix) {
			families = append(families, family{binary: binary})
		}
	}
	return families
}

// buildProgram compiles a program of these families into dir. An overlay puts it in the place of a shared one, without writing to the checkout.
func buildProgram(ctx context.Context, root, dir string, families []family) (string, error) {
	var binaries []string
	for _, f := range families {
		binaries = append(binaries, f.binary)
	}
	source, err := programSource(root, binaries)
	if err != nil {
		return "", err
	}
	sourceFile, overlayFile, program := filepath.Join(dir, "main.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "all")
	replaced := sharedMain("common")
	overlay := fmt.Sprintf(`{"Replace": {%q: %q}}`, replaced, sourceFile)
	if err := errors.Join(os.WriteFile(sourceFile, []byte(source), 0o600), os.WriteFile(overlayFile, []byte(overlay), 0o600)); err != nil {
		return "", err
	}
	_, err = goCommand(ctx, root, "build", "-ldflags=-s -w", "-overlay", overlayFile, "-o", program, "./"+filepath.Dir(replaced))
	return program, err
}

func goCommand(ctx context.Context, root string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stderr = root, os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return string(output), nil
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

// descriptionFile keeps only what the core needs before it starts a plugin, so editing a type's text or keys does not rebuild the core.
func descriptionFile(full *scalerv1.DescribeResponse) (string, error) {
	short := new(scalerv1.DescribeResponse)
	for _, t := range full.GetTriggerTypes() {
		short.TriggerTypes = append(short.TriggerTypes, &scalerv1.TriggerType{Name: t.GetName(), Capabilities: t.GetCapabilities()})
	}
	text, err := protojson.Marshal(short)
	if err != nil {
		return "", err
	}
	var stable bytes.Buffer // protojson varies its spacing on purpose.
	err = json.Indent(&stable, text, "", "  ")
	return stable.String() + "\n", err
}
