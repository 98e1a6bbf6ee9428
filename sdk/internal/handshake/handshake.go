// Package handshake holds what a child plugin and its host must agree on. The names are those of
// HashiCorp's go-plugin, which the host uses and a child does not link.
package handshake

const (
	// ContractMajor is the major version of bellows.scaler.v1, and go-plugin's protocol version.
	ContractMajor = 1
	// ContractMinor rises when the contract grows.
	ContractMinor = 3
	// MaxMessageBytes bounds a message in either direction.
	MaxMessageBytes = 1 << 20

	// CookieEnv, set to Cookie, tells a binary that it was started as a child. It authenticates nothing.
	CookieEnv, Cookie = "BELLOWS_PLUGIN", "scaler"
	// HostCertificateEnv holds the host's certificate, in PEM.
	HostCertificateEnv = "PLUGIN_CLIENT_CERT"
	// SocketDirEnv names the directory for the child's socket.
	SocketDirEnv = "PLUGIN_UNIX_SOCKET_DIR"
	// HealthService is the service whose health the host asks for.
	HealthService = "plugin"
)
