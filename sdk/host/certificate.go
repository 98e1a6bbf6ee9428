package host

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"

	"github.com/bellows-autoscaler/bellows/sdk/internal/handshake"
)

// newIdentity is the host's half of go-plugin's AutoMTLS: its TLS config for one launch,
// and the variable that gives the child its certificate. go-plugin adds the child's to the config.
func newIdentity() (config *tls.Config, variable string, err error) {
	own, err := handshake.NewCertificate(x509.ExtKeyUsageClientAuth)
	if err != nil {
		return nil, "", err
	}
	return &tls.Config{
		Certificates: []tls.Certificate{own},
		RootCAs:      x509.NewCertPool(), // a child that names no certificate gets no trust
		ServerName:   handshake.ServerName,
		MinVersion:   tls.VersionTLS12,
	}, handshake.HostCertificateEnv + "=" + string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Certificate[0]})), nil
}
