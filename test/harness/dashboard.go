package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/bellows-autoscaler/bellows/test/servers"
)

// StartDashboard runs `bellows dashboard` as an administrator, unless args say otherwise, and returns its URL.
func (c *Case) StartDashboard(args ...string) (url string, stop func()) {
	c.T.Helper()
	address := servers.Loopback(servers.Port(c.T))
	process := servers.Run(c.T, servers.Command{
		Path:  Binary(c.T, "bellows"),
		Args:  append([]string{"dashboard", "--kubeconfig", c.Cluster.Kubeconfig, "--listen", address}, args...),
		Ready: servers.Listening(address),
	})
	return "http://" + address, process.Stop
}

// WaitPage waits until the page at url has every part.
func (c *Case) WaitPage(url string, parts ...string) {
	c.T.Helper()
	c.Eventually("the dashboard shows "+url, func() error {
		page, err := GetPage(c.T.Context(), url)
		return errors.Join(err, Contains(page, parts...))
	})
}

// GetPage returns the body at url, and an error unless the status is 200.
func GetPage(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s: %s", url, response.Status, body)
	}
	return string(body), err
}
