package app

import (
	"context"

	"k8s.io/client-go/dynamic"

	"github.com/bellows-autoscaler/bellows/core/internal/kube/clientset"
	"github.com/bellows-autoscaler/bellows/core/internal/kube/leaderelection"
)

// setUpElector puts the write fence on Config, so it must run before any client is made from Config.
func setUpElector(_ context.Context, c *components) error {
	client, err := clientset.NewForConfig(c.unfenced)
	if err != nil {
		return err
	}
	options := leaderelection.Options{Client: client, KEDANamespaces: c.KEDANamespaces, BesideKEDA: c.BesideKEDA}
	if c.FindKEDA {
		registrations, err := dynamic.NewForConfig(c.unfenced)
		if err != nil {
			return err
		}
		options.FindKEDA = leaderelection.RegisteredKEDANamespaces(registrations)
	}
	if !c.Local {
		options.Namespace, options.Lease = c.Namespace, c.LeaseName
	}
	c.elector = leaderelection.New(options)
	c.Config = fenced(c.unfenced, c.elector.Permit)
	return nil
}

func setUpElection(_ context.Context, c *components) error {
	return c.manager.Add(everyReplica(c.elector.Run))
}
