package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	api "github.com/bellows-autoscaler/bellows/core/api/explain/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/cli/explainclient"
)

// exitTroubled is the code of --exit-code.
const exitTroubled = 2

// scopeFlags choose a cluster and its namespaces.
type scopeFlags struct {
	cluster   clusterFlags
	namespace string
	all       bool
}

func (f *scopeFlags) addTo(cmd *cobra.Command) {
	f.cluster.addTo(cmd)
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", "", "namespace (default: that of the context)")
	completeFlag(cmd, "namespace", func(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if cluster, _, err := f.connect(); err == nil {
			names = cluster.Namespaces(cmd.Context())
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	})
}

func (f *scopeFlags) addAllTo(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&f.all, "all-namespaces", "A", false, "every namespace, whatever --namespace says")
}

// connect returns a client and the chosen namespace, which is empty for all of them.
func (f *scopeFlags) connect() (cluster *explainclient.Cluster, namespace string, err error) {
	config, namespace, err := f.load()
	if err != nil {
		return nil, "", err
	}
	cluster, err = explainclient.Connect(config)
	return cluster, namespace, err
}

// load is connect without the client.
func (f *scopeFlags) load() (*rest.Config, string, error) {
	config, namespace, err := f.cluster.load()
	if err != nil {
		return nil, "", err
	}
	namespace = cmp.Or(f.namespace, namespace)
	if f.all {
		namespace = ""
	} else if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, "", fmt.Errorf("the namespace %q is not a valid name; it has up to 63 lower-case letters, digits and '-'", namespace)
	}
	return config, namespace, nil
}

// completeName offers the objects of the namespace.
func (f *scopeFlags) completeName(cmd *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	if cluster, namespace, err := f.connect(); err == nil && len(args) == 0 {
		prefix := typed[:strings.Index(typed, "/")+1]
		if q, err := parseQuery([]string{prefix + "any"}); err == nil {
			for _, name := range cluster.Names(cmd.Context(), namespace, q.Kinds) {
				names = append(names, prefix+name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// workloadKinds maps kubectl's words to the kinds of workload. Any other kind is written with its group.
var workloadKinds = map[string]string{
	"deploy": "deployment", "deployment": "deployment", "deployments": "deployment",
	"sts": "statefulset", "statefulset": "statefulset", "statefulsets": "statefulset",
	"rs": "replicaset", "replicaset": "replicaset", "replicasets": "replicaset",
	"ro": "rollout", "rollout": "rollout", "rollouts": "rollout",
}

// parseQuery reads nothing, NAME, KIND/NAME or KIND NAME.
func parseQuery(args []string) (explainclient.Query, error) {
	q := explainclient.Query{Kinds: explainclient.Kinds}
	if len(args) == 0 {
		return q, nil
	}
	q.Name = strings.Join(args, "/")
	if word, name, ok := strings.Cut(q.Name, "/"); ok {
		word, group, _ := strings.Cut(strings.ToLower(word), ".")
		i := slices.IndexFunc(q.Kinds, func(k explainclient.Kind) bool { return slices.Contains(k.Words, word) })
		switch q.Name = name; {
		case i >= 0:
			q.Kinds = q.Kinds[i : i+1]
		case workloadKinds[word] != "" || group != "":
			q.Kinds, q.Workload = []explainclient.Kind{explainclient.ScaledObjects}, cmp.Or(workloadKinds[word], word)
		default:
			return q, fmt.Errorf("%q is neither scaledobject (so), scaledjob (sj) nor a workload such as deploy, sts or KIND.GROUP; for a namespace, use -n", word)
		}
	}
	if len(validation.IsDNS1123Subdomain(q.Name)) > 0 {
		return q, fmt.Errorf("%q is not a valid name; it has lower-case letters, digits, '-' and '.'", q.Name)
	}
	return q, nil
}

func addExitCodeTo(cmd *cobra.Command, flag *bool) {
	cmd.Flags().BoolVar(flag, "exit-code", false, fmt.Sprintf("exit with %d if an object is in trouble, as for status --state trouble, or has no live state", exitTroubled))
}

// exitCodeError returns the error that --exit-code exits with, or nil if all is well.
func exitCodeError(items []api.Explanation) error {
	for _, e := range items {
		switch {
		case e.State.Troubled():
			return exitError{fmt.Errorf("%s/%s is in the state %s", e.Namespace, e.Name, e.State), exitTroubled}
		case e.Stored:
			return exitError{errors.New("stored status cannot show that all is well"), exitTroubled}
		}
	}
	return nil
}
