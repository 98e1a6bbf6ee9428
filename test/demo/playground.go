package main

import (
	"fmt"
	"path/filepath"
)

const invitation = `The cluster is up. In another terminal:

  export KUBECONFIG=%s
  export PATH="%s:$PATH"
  kubectl get scaledobjects,hpa,deployments
  kubectl apply -f your-manifest.yaml

To put 50 messages on the example's queue:

  for i in $(seq 50); do touch %s/$i; done

Pods become ready but run no container, Jobs succeed at once, and each HPA is looked at every second.
Bellows logs to %s
Ctrl-C stops everything and deletes the cluster.
`

func playground(st stage, kubectl string) {
	fmt.Printf(invitation, st.Cluster.Kubeconfig, filepath.Dir(kubectl), st.queue, st.Core.LogPath())
	for range st.seconds {
		if !st.Core.Running() {
			st.T.Fatalf("Bellows has ended")
		}
		st.work()
	}
}
