package install

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

const (
	tokenMount   = "/var/run/secrets/kubernetes.io/serviceaccount"
	sidecarMount = "/run/sidecars"
)

// A pod is run as processes. They have no namespaces of their own, so each
// port, mount and image path is moved, and the token comes in a kubeconfig.
type pod struct {
	*corev1.Pod
	// addresses are by port name, and volumes are folders by volume name.
	addresses, volumes map[string]string
	// sidecarDir stands for the folder under which the core mounts each sidecar's volume.
	sidecarDir string
	// processes are in the order in which they stop: the core, then the sidecars.
	processes []*servers.Process
}

func (r *helmRelease) runPod(spec *corev1.Pod) *pod {
	p := &pod{Pod: spec, addresses: map[string]string{}, volumes: map[string]string{}, sidecarDir: harness.ScratchDir(r.t)}
	for _, volume := range spec.Spec.Volumes {
		p.volumes[volume.Name] = harness.ScratchDir(r.t)
	}
	for _, mount := range spec.Spec.Containers[0].VolumeMounts {
		if name, ok := strings.CutPrefix(mount.MountPath, sidecarMount+"/"); ok {
			p.volumes[mount.Name] = filepath.Join(p.sidecarDir, name)
			must(r.t, os.Mkdir(p.volumes[mount.Name], 0o700))
		}
	}
	for _, container := range slices.Concat(spec.Spec.Containers, spec.Spec.InitContainers) {
		p.processes = append(p.processes, r.runContainer(p, container))
	}
	return p
}

func (r *helmRelease) runContainer(p *pod, container corev1.Container) *servers.Process {
	if _, known := r.images[container.Image]; !known {
		r.images[container.Image] = unpackImage(r.t, container.Image)
	}
	image := r.images[container.Image]
	moves := []string{"/usr/local/bin", image.root + "/usr/local/bin"}
	for _, port := range container.Ports {
		p.addresses[port.Name] = servers.Loopback(servers.Port(r.t))
		moves = append(moves, fmt.Sprintf("=:%d", port.ContainerPort), "="+p.addresses[port.Name])
	}
	var mounted []string
	for _, mount := range container.VolumeMounts {
		moves = append(moves, mount.MountPath, p.volumes[mount.Name])
		switch mount.MountPath {
		case "/tmp":
			mounted = append(mounted, "TMPDIR=/tmp")
		case tokenMount:
			r.WriteLogin(filepath.Join(p.volumes[mount.Name], "kubeconfig"), p.Spec.ServiceAccountName, r.Cluster.Config.Host, r.Cluster.Config.CAData)
			mounted = append(mounted, "KUBECONFIG="+tokenMount+"/kubeconfig")
		}
	}
	moves = append(moves, sidecarMount, p.sidecarDir)
	command := container.Command
	if command == nil {
		command = image.Config.Entrypoint
	}
	args := slices.Concat([]string{"-i"}, image.Config.Env, r.environment(container), mounted, command, container.Args)
	for i := range args {
		args[i] = strings.NewReplacer(moves...).Replace(args[i])
	}
	return servers.Run(r.t, servers.Command{Path: "env", Args: args})
}

func (r *helmRelease) environment(container corev1.Container) (env []string) {
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from != nil {
			must(r.t, harness.Equal(from.FieldRef.FieldPath, "status.podIP"))
			variable.Value = "127.0.0.1"
		}
		env = append(env, variable.Name+"="+variable.Value)
	}
	return env
}

func (p *pod) get(port, path string) (string, error) {
	response, err := http.Get("http://" + p.addresses[port] + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s: %s", path, response.Status, body)
	}
	return string(body), err
}

func (p *pod) passesProbes() error {
	core := p.Spec.Containers[0]
	for _, probe := range []*corev1.Probe{core.StartupProbe, core.LivenessProbe, core.ReadinessProbe} {
		if _, err := p.get(probe.HTTPGet.Port.String(), probe.HTTPGet.Path); err != nil {
			return err
		}
	}
	return nil
}

func (p *pod) stop() {
	for _, process := range p.processes {
		process.Stop()
	}
}
