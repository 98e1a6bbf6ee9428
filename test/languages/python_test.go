package languages

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	scalerv1 "github.com/bellows-autoscaler/bellows/proto/bellows/scaler/v1"
	"github.com/bellows-autoscaler/bellows/sdk/conformance"
	"github.com/bellows-autoscaler/bellows/sdk/host"
	"github.com/bellows-autoscaler/bellows/test/plugins"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

// Every case runs on the installed package, not on the source tree.
func TestPython(t *testing.T) {
	t.Parallel()
	python, dir := plugins.PythonWithSDK(t), plugins.Dir(t)
	example := plugins.PythonScript(t, python, "examples/backlog.py", dir, "backlog")
	ticker := plugins.PythonScript(t, python, "tests/ticker.py", dir, "ticker")

	t.Run("passes its unit tests", func(t *testing.T) {
		cmd := exec.CommandContext(t.Context(), python, "-B", "-m", "unittest", "discover", "-s", "../../sdk/python/tests")
		if output, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(output), "Ran 0 tests") {
			t.Errorf("%v\n%s", err, output)
		}
	})
	t.Run("conforms as a child", func(t *testing.T) { conforms(t, conformance.Options{Binary: example}) })
	t.Run("conforms as a sidecar that was killed once", func(t *testing.T) {
		address, process := sidecar(t, example)
		process.Kill()
		must(t, process.Start(t.Context()))
		conforms(t, conformance.Options{Address: address})
		conforms(t, conformance.Options{Address: address, KEDA: true})
		readsLikeTheGoExample(t, address)
	})
	t.Run("conforms remotely, with certificates that rotate", func(t *testing.T) { rotatesCertificates(t, example) })
	t.Run("conforms with Watch", func(t *testing.T) {
		conformance.Test(t, conformance.Options{Binary: ticker, Timeout: patience})
	})
	t.Run("runs the plugin of its manual", func(t *testing.T) {
		page, err := os.ReadFile("../../docs/python-sdk.md")
		must(t, err)
		_, code, _ := strings.Cut(string(page), "```python\n")
		code, _, _ = strings.Cut(code, "```")
		conformance.Test(t, conformance.Options{
			Binary: plugins.Script(t, dir, "files", "#!"+python+"\n"+code), Timeout: patience,
			Trigger: conformance.Trigger{Metadata: map[string]string{"dir": dir}},
		})
	})
	t.Run("lets go of a stream that its caller left", func(t *testing.T) { releasesStreams(t, ticker) })
	t.Run("ends its streams and exits when asked", func(t *testing.T) { stopsGracefully(t, ticker) })
	t.Run("points at each bad key", func(t *testing.T) { detailsProblems(t, example) })
	t.Run("as a child, serves only its host and ends with it", func(t *testing.T) { belongsToItsHost(t, example) })
	t.Run("says why it cannot serve", func(t *testing.T) { refusesBadFlags(t, example) })
}

func describe(t *testing.T, address string, config *tls.Config) error {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	_, err := scalerv1.NewScalerClient(dial(t, address, config)).Describe(ctx, &scalerv1.DescribeRequest{})
	return err
}

func clientOf(t *testing.T, authority *servers.Authority) *tls.Config {
	issued := authority.Issue("core")
	pair, err := tls.X509KeyPair(issued.Cert, issued.Key)
	must(t, err)
	config := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(authority.Cert)
	return config
}

func rotatesCertificates(t *testing.T, example string) {
	dir := t.TempDir()
	rotate := func() *tls.Config {
		authority := servers.NewAuthority()
		pair := authority.Issue("scaler")
		for name, pem := range map[string][]byte{"cert": pair.Cert, "key": pair.Key, "ca": authority.Cert} {
			must(t, os.WriteFile(filepath.Join(dir, name), pem, 0o600))
		}
		return clientOf(t, authority)
	}
	first := rotate()
	address := remote(t, example, "--tls-cert-file", dir+"/cert", "--tls-key-file", dir+"/key", "--tls-client-ca-file", dir+"/ca")
	conforms(t, conformance.Options{Address: address, TLS: first})

	second := rotate()
	must(t, describe(t, address, second))
	for name, config := range map[string]*tls.Config{
		"plaintext":                nil,
		"no client certificate":    {RootCAs: second.RootCAs},
		"the previous certificate": {RootCAs: second.RootCAs, Certificates: first.Certificates},
	} {
		if err := describe(t, address, config); status.Code(err) != codes.Unavailable {
			t.Errorf("%s: got %v, want a refused connection", name, err)
		}
	}
	must(t, os.WriteFile(dir+"/key", servers.NewAuthority().Key, 0o600))
	if err := describe(t, address, second); err != nil {
		t.Errorf("half of a renewal must leave the previous certificates in use: %v", err)
	}
}

func releasesStreams(t *testing.T, ticker string) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	address, process := sidecar(t, ticker)
	client := scalerv1.NewScalerClient(dial(t, address, nil))
	watching, leave := context.WithCancel(ctx)
	defer leave()
	stream, err := client.Watch(watching, &scalerv1.WatchRequest{Trigger: &scalerv1.Trigger{Type: "ticker", InstanceKey: "key"}})
	must(t, err)
	_, err = stream.Recv()
	must(t, err)
	_, err = client.Close(ctx, &scalerv1.CloseRequest{InstanceKey: "key"})
	must(t, err)
	leave()
	for !strings.Contains(process.Log(), "closed the ticker") {
		must(t, ctx.Err())
		time.Sleep(10 * time.Millisecond)
	}
}

func stopsGracefully(t *testing.T, ticker string) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	address, process := sidecar(t, ticker)
	stream, err := scalerv1.NewScalerClient(dial(t, address, nil)).Watch(ctx, &scalerv1.WatchRequest{Trigger: &scalerv1.Trigger{Type: "ticker"}})
	must(t, err)
	for range 3 {
		_, err = stream.Recv()
		must(t, err)
	}
	process.Stop()
	for err == nil {
		_, err = stream.Recv()
	}
	if status.Convert(err).Message() != "the plugin is stopping" || !strings.Contains(process.Log(), "closed the ticker") {
		t.Errorf("the stream ended with %v, and the log is:\n%s", err, process.Log())
	}
}

func detailsProblems(t *testing.T, example string) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	child, err := host.Launch(ctx, example, host.Options{})
	must(t, err)
	defer child.Stop()
	_, err = scalerv1.NewScalerClient(child.Conn()).GetMetricSpec(ctx, &scalerv1.GetMetricSpecRequest{
		Trigger: &scalerv1.Trigger{Type: "backlog", Metadata: map[string]string{"itemsPerReplica": "0", "activationItems": "few"}},
	})
	var keys []string
	for _, detail := range status.Convert(err).Details() {
		invalid, _ := detail.(*scalerv1.InvalidParameters)
		for _, problem := range invalid.GetProblems() {
			keys = append(keys, problem.GetParameter())
		}
	}
	if got := strings.Join(keys, " "); got != "url itemsPerReplica activationItems" {
		t.Errorf("the details of %v name %q", err, got)
	}
}

// belongsToItsHost plays the host by hand, since the real one would kill the child before it could notice.
func belongsToItsHost(t *testing.T, example string) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	lifeline, held, err := os.Pipe()
	must(t, err)
	defer func() { _ = lifeline.Close() }()
	authority := servers.NewAuthority()
	cmd := exec.CommandContext(ctx, example)
	cmd.Env = []string{"BELLOWS_PLUGIN=scaler", "BELLOWS_PARENT_FD=3", "PLUGIN_UNIX_SOCKET_DIR=" + plugins.Dir(t), "PLUGIN_CLIENT_CERT=" + string(authority.Cert)}
	cmd.ExtraFiles = []*os.File{lifeline}
	stdout, err := cmd.StdoutPipe()
	must(t, errors.Join(err, cmd.Start()))
	handshake, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)

	address := "unix://" + strings.Split(handshake, "|")[3]
	ours, stranger := clientOf(t, authority), clientOf(t, servers.NewAuthority())
	ours.InsecureSkipVerify, stranger.InsecureSkipVerify = true, true // it is the child's check that is under test
	must(t, describe(t, address, ours))
	if err := describe(t, address, stranger); status.Code(err) != codes.Unavailable {
		t.Errorf("another certificate: got %v, want a refused connection", err)
	}
	must(t, errors.Join(held.Close(), cmd.Wait()))
}

func refusesBadFlags(t *testing.T, example string) {
	busySocket, _ := sidecar(t, example)
	busyPort := remote(t, example)
	for args, says := range map[string]string{
		"":                           "give it --listen",
		"--listen 6000":              "takes unix://PATH or HOST:PORT",
		"--listen " + busySocket:     "another process is listening",
		"--listen " + busyPort:       "cannot listen on",
		"--listen unix://" + example: "is not a socket",
		"--listen 127.0.0.1:0 --tls-client-ca-file " + example:                           "needs both",
		"--listen 127.0.0.1:0 --tls-cert-file " + example + " --tls-key-file " + example: "load --tls-cert-file",
	} {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		output, err := exec.CommandContext(ctx, example, strings.Fields(args)...).CombinedOutput()
		cancel()
		if err == nil || !strings.Contains(strings.Join(strings.Fields(string(output)), " "), says) {
			t.Errorf("%q: got %v, want a failure with %q in:\n%s", args, err, says, output)
		}
	}
}
