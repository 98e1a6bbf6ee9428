package host

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
)

// Dial returns a connection to a plugin that listens at "unix://PATH" or
// "HOST:PORT". It is plaintext if tlsConfig is nil. Dial does no I/O: the first
// call connects, and a lost connection is tried again at least every 2 seconds.
// Calls are spread over all the addresses of HOST.
func Dial(address string, tlsConfig *tls.Config, options ...grpc.DialOption) (*grpc.ClientConn, error) {
	transport := insecure.NewCredentials()
	if tlsConfig != nil {
		transport = credentials.NewTLS(tlsConfig)
	}
	all := append(limits(),
		grpc.WithTransportCredentials(transport),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 1600 * time.Millisecond},
			MinConnectTimeout: 5 * time.Second,
		}),
	)
	if path, ok := strings.CutPrefix(address, "unix://"); ok {
		// The path stays out of the target, which is parsed as a URL.
		all = append(all, grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		}))
		return grpc.NewClient("passthrough:///localhost", append(all, options...)...)
	}
	name, port, err := net.SplitHostPort(address)
	if err != nil || name == "" || port == "" || strings.Contains(address, "/") {
		return nil, fmt.Errorf("%q is not an address: write HOST:PORT or unix://PATH", address)
	}
	all = append(all,
		grpc.WithResolvers(dnsBuilder{name: name, port: port, lookup: net.DefaultResolver.LookupHost}),
		grpc.WithDefaultServiceConfig(`{"loadBalancingConfig":[{"round_robin":{}}]}`),
		// Servers hang up on more frequent pings. Timeout also bounds how long sent
		// data may go unacknowledged, which is what notices a peer that vanished.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 5 * time.Minute, Timeout: 10 * time.Second}),
	)
	return grpc.NewClient("dns:///"+address, append(all, options...)...)
}
