package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// destinations returns where each image is pushed, which is nowhere without a registry.
func (r release) destinations(images []string) (map[string]name.Tag, error) {
	tags := map[string]name.Tag{}
	if r.registry == "" {
		return tags, nil
	}
	if strings.Contains(r.registry, "://") {
		return nil, errors.New("REGISTRY must be like registry.example.com/team, with no scheme")
	}
	for _, image := range images {
		// Strict, or a name with no host would be taken for one on a public registry.
		tag, err := name.NewTag(strings.TrimSuffix(r.registry, "/")+"/"+image+":"+r.version, name.StrictValidation)
		if err != nil {
			return nil, fmt.Errorf("REGISTRY must be like registry.example.com/team, and VERSION fit to be a tag: %w", err)
		}
		tags[image] = tag
	}
	return tags, nil
}

func push(ctx context.Context, tag name.Tag, index v1.ImageIndex) error {
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("pushing %s with the login in Docker's config.json: %w", tag, err)
	}
	digest, err := index.Digest()
	if err == nil {
		fmt.Printf("Pushed %s@%s\n", tag, digest)
	}
	return err
}
