package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
	"github.com/bellows-autoscaler/bellows/core/internal/cli/check"
	"github.com/bellows-autoscaler/bellows/core/internal/cli/manifest"
	"github.com/bellows-autoscaler/bellows/core/internal/plugin/scalers"
)

type checkFlags struct {
	options  check.Options
	paths    []string
	scope    scopeFlags
	plugins  pluginFlags
	output   outputFlag
	exitCode bool
}

func newCheckCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check [-f PATH]...",
		Short: "Find the problems in manifests, or in a cluster's objects",
		Long: fmt.Sprintf(`Report what the API server or Bellows would refuse, with file, line and cure.
The exit code is 0 only if there is no error; warnings do not count.

Given a cluster and no --plugin-dir, the trigger types are those that its Bellows serves.

With -f no cluster is needed. A folder is read with all its subfolders. A file may
have up to %d MiB, and all together %d MiB.

Without -f the cluster's objects are checked, also under KEDA: the answer to "can
I switch?". Nothing is written, and no source or scalerAddress is called.
With -A it ends with the teams that can move now, what blocks the others, and the
commands for any grant that they need.`, manifest.MaxFileBytes>>20, manifest.MaxTotalBytes>>20),
		Example: "  bellows check -f deploy/\n  helm template ./chart | bellows check -f -\n  bellows check -A --core-namespace bellows",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && !cmd.Flags().Changed("filename") {
				return errors.New("files are named with -f, as in 'bellows check -f PATH'")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			// The shell turns -f *.yaml into one flag and many arguments.
			f.paths = append(f.paths, args...)
			report, err := f.check(cmd.Context(), cmd.InOrStdin(), cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			if out := cmd.OutOrStdout(); f.output != "" {
				err = f.output.print(out, report)
			} else {
				err = report.Print(out, styleFor(out))
			}
			if err == nil && report.Errors > 0 {
				return errors.New("the check failed")
			}
			if err == nil && f.exitCode && report.AnyBlocked() {
				return exitError{errors.New("some teams cannot move yet"), exitTroubled}
			}
			return err
		},
	}
	f.scope.addTo(cmd)
	f.scope.addAllTo(cmd)
	f.plugins.addTo(cmd)
	f.output.addTo(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.paths, "filename", "f", nil, "file or folder to check, or - for standard input; repeat it for more")
	flags.BoolP("recursive", "R", true, "has no effect: subfolders are always read")
	flags.Lookup("recursive").Hidden = true
	flags.Lookup("namespace").Usage = "namespace to check (default: that of the context); with -f, that of objects which name none"
	flags.StringVar(&f.options.CoreNamespace, "core-namespace", "", "namespace of Bellows, for its grants and the Secrets of ClusterTriggerAuthentications (default: they are not looked for)")
	flags.StringVar(&f.options.KEDANamespace, "keda-namespace", "keda", "namespace in which KEDA has those Secrets, for the commands that copy them")
	flags.StringVar(&f.options.TeamLabel, "team-label", "", "label whose value names the team of a ScaledObject or ScaledJob (default: a team is a namespace)")
	flags.BoolVar(&f.exitCode, "exit-code", false, fmt.Sprintf("exit with %d if there is no error, but a team cannot move from KEDA yet", exitTroubled))
	cmd.MarkFlagsMutuallyExclusive("filename", "team-label")
	cmd.MarkFlagsMutuallyExclusive("filename", "exit-code")
	flags.StringVar((*string)(&f.options.DefaultClass), "default-autoscaler-class", string(keda.ClassHPA), "class of a ScaledObject that names none, as for 'bellows run'")
	return cmd
}

func (f *checkFlags) check(ctx context.Context, stdin io.Reader, notes io.Writer) (*check.Report, error) {
	if label := f.options.TeamLabel; label != "" && len(validation.IsQualifiedName(label)) > 0 {
		return nil, fmt.Errorf("--team-label is %q, but takes the key of a label, such as team", label)
	}
	if !f.options.DefaultClass.Known() {
		return nil, fmt.Errorf("--default-autoscaler-class is %q, but the classes are hpa, direct, external and none", f.options.DefaultClass)
	}
	dirs, err := f.plugins.dirs()
	if err != nil {
		return nil, err
	}
	registry, stop, err := startRegistry(ctx, scalers.Options{Dirs: dirs}, nil)
	if err != nil {
		return nil, err
	}
	defer stop()
	f.options.Plugins, f.options.Namespace = registry, f.scope.namespace
	if len(f.plugins.given) == 0 {
		if served := f.scope.cluster.askCore(ctx, f.scope.namespace, notes); served != nil {
			f.options.Core = served
		}
	}
	if f.options.Core == nil && len(registry.Settled(ctx).Plugins) == 0 {
		fmt.Fprintln(notes, noPlugins(dirs))
	}
	if len(f.paths) > 0 {
		// A read of a terminal or a pipe cannot be cancelled, only left behind.
		loaded := make(chan []manifest.File, 1)
		go func() { loaded <- manifest.Load(f.paths, stdin) }()
		select {
		case files := <-loaded:
			return check.Files(ctx, files, f.options)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	config, namespace, err := f.scope.load()
	if err != nil {
		return nil, fmt.Errorf("%w; to check files instead, pass -f", err)
	}
	f.options.Namespace, f.options.Teams = namespace, f.scope.all || f.exitCode || f.options.TeamLabel != ""
	return check.Cluster(ctx, config, f.options)
}
