package operator

import (
	"fmt"
	"net"
	"path/filepath"

	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
)

// listenTLS binds address now, so that a port that is taken fails the start
// and one that was left to chance is known. It returns that port.
func (c *components) listenTLS(purpose, address string) (*genericapiserver.SecureServingInfo, int, error) {
	certificate, err := c.certificate(purpose)
	if err != nil {
		return nil, 0, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, 0, fmt.Errorf("serving %s: %w", purpose, err)
	}
	bound := listener.Addr().(*net.TCPAddr)
	if c.Local && !bound.IP.Equal(net.IPv4(127, 0, 0, 1)) {
		listener.Close()
		return nil, 0, fmt.Errorf("--local serves %s on 127.0.0.1 only, not on %q", purpose, address)
	}
	return &genericapiserver.SecureServingInfo{Listener: listener, Cert: certificate}, bound.Port, nil
}

func (c *components) certificate(purpose string) (dynamiccertificates.CertKeyContentProvider, error) {
	if c.Local {
		cert, key := c.local.KeyPair()
		return dynamiccertificates.NewStaticCertKeyContent(purpose, cert, key)
	}
	files, err := dynamiccertificates.NewDynamicServingContentFromFiles(purpose, filepath.Join(c.CertDir, "tls.crt"), filepath.Join(c.CertDir, "tls.key"))
	if err != nil {
		return nil, fmt.Errorf("--cert-dir must hold tls.crt and tls.key, unless you run with --local: %w", err)
	}
	return files, nil
}
