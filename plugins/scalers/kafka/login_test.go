package kafka

import (
	"crypto/sha256"
	"crypto/sha512"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/twmb/franz-go/pkg/kmsg"
	"google.golang.org/grpc/codes"

	"github.com/bellows-autoscaler/bellows/sdk"
	"github.com/bellows-autoscaler/bellows/sdk/sdktest"
	"github.com/bellows-autoscaler/bellows/test/servers"
)

const password = "correct-horse,=battery"

func with(base, more keys) keys {
	merged := maps.Clone(base)
	maps.Copy(merged, more)
	return merged
}

func wantHost(t *testing.T, plugin *sdktest.Plugin, trigger sdktest.Trigger, host string) {
	t.Helper()
	if spec, err := plugin.Spec(trigger); !slices.Contains(spec.GetHosts().GetNames(), host) {
		t.Errorf("got the hosts %v, error %v; want %s among them", spec.GetHosts(), err, host)
	}
}

func TestPasswordLogins(t *testing.T) {
	for sasl, tc := range map[string]struct {
		mechanism string
		server    func() saslServer
	}{
		"plaintext":    {"PLAIN", plainServer("alice", password)},
		"scram_sha256": {"SCRAM-SHA-256", scramServer(sha256.New, "alice", password)},
		"scram_sha512": {"SCRAM-SHA-512", scramServer(sha512.New, "alice", password)},
	} {
		t.Run(sasl, func(t *testing.T) {
			f, plugin := startFake(t, lagging(10, 20)...), start(t)
			f.requireLogin(tc.mechanism, tc.server)
			login := keys{"sasl": sasl, "username": "alice", "password": password + "\n"}
			wantFailure(t, plugin, f.trigger(nil, with(login, keys{"password": "mistyped"})), codes.Unauthenticated, "refused the login; check username, password")
			wantLag(t, plugin, f.trigger(nil, login), 30)
			wantLag(t, plugin, asApache(f.trigger(nil, login)), 30)
			// The connections that are open now are not for a wrong password to use.
			wantFailure(t, plugin, f.trigger(nil, with(login, keys{"password": "mistyped"})), codes.Unauthenticated)
		})
	}
}

func TestALoginThatTheListenerDoesNotExpectIsNamed(t *testing.T) {
	f, plugin := startFake(t, lagging(10)...), start(t)
	trigger := f.trigger(keys{"sasl": "scram_sha512"}, keys{"username": "alice", "password": password})
	wantFailure(t, plugin, trigger, codes.InvalidArgument, "sasl: ", "expects no login")
	f.requireLogin("PLAIN", plainServer("alice", password))
	wantFailure(t, plugin, trigger, codes.InvalidArgument, "does not offer SCRAM-SHA-512")
	wantFailure(t, plugin, f.trigger(nil, nil), codes.Unavailable, "is SASL missing?")
}

// requireTLS returns the authority of the brokers' certificate, which also admits clients.
func (f *fake) requireTLS(clients tls.ClientAuthType) *servers.Authority {
	authority, trusted := servers.NewAuthority(), x509.NewCertPool()
	trusted.AppendCertsFromPEM(authority.Cert)
	issued := authority.Issue("broker")
	pair, err := tls.X509KeyPair(issued.Cert, issued.Key)
	if err != nil {
		f.t.Fatal(err)
	}
	// Under TLS 1.3 a client may see a reset in place of the alert that refuses its certificate.
	f.set(func() {
		f.tls = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: clients, ClientCAs: trusted, MaxVersion: tls.VersionTLS12}
	})
	return authority
}

func TestTLS(t *testing.T) {
	f, plugin := startFake(t, lagging(10, 20)...), start(t)
	enable := keys{"tls": "enable"}
	wantFailure(t, plugin, f.trigger(enable, nil), codes.Unavailable, "the keys tls and sasl")

	ca := keys{"ca": string(f.requireTLS(tls.NoClientCert).Cert)}
	wantLag(t, plugin, f.trigger(enable, ca), 30)
	wantLag(t, plugin, asApache(f.trigger(nil, with(ca, enable))), 30)
	wantFailure(t, plugin, f.trigger(nil, ca), codes.Unavailable, "the keys tls and sasl")
	wantFailure(t, plugin, f.trigger(enable, nil), codes.InvalidArgument, "is not trusted", "give its authority as ca")
	unsafe := f.trigger(with(enable, keys{"unsafeSsl": "true"}), nil)
	wantLag(t, plugin, unsafe, 30)
	wantFailure(t, plugin, asApache(unsafe), codes.InvalidArgument, "is not trusted")
}

func TestAClientCertificate(t *testing.T) {
	f, plugin := startFake(t, lagging(10, 20)...), start(t)
	authority := f.requireTLS(tls.RequireAndVerifyClientCert)
	anonymous, pair := keys{"tls": "enable", "ca": string(authority.Cert)}, authority.Issue("alice")
	wantLag(t, plugin, f.trigger(nil, with(anonymous, keys{"cert": string(pair.Cert), "key": string(pair.Key)})), 30)
	wantFailure(t, plugin, f.trigger(nil, anonymous), codes.Unauthenticated, "refused the TLS handshake", "check cert and key")
}

func TestOAuthBearer(t *testing.T) {
	var issued, oldest atomic.Int64
	var down atomic.Bool
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch id, secret, _ := r.BasicAuth(); {
		case down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case id != "lag-reader" || secret != "client-secret" || r.FormValue("scope") != "kafka lag":
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = fmt.Fprint(w, `{"error": "invalid_client"}`)
		default:
			_, _ = fmt.Fprintf(w, `{"access_token": "token-%d", "expires_in": 3600}`, issued.Add(1))
		}
	}))
	defer endpoint.Close()
	f, plugin := startFake(t, lagging(10, 20, 30)...), start(t)
	f.requireLogin("OAUTHBEARER", oneStep("", func(message string) bool {
		number := issued.Load()
		return number >= oldest.Load() && message == fmt.Sprintf("n,,\x01auth=Bearer token-%d\x01cluster=lkc-1\x01pool=a=b\x01\x01", number)
	}))
	login := keys{
		"sasl": "oauthbearer", "username": "lag-reader", "password": "client-secret",
		"oauthTokenEndpointUri": endpoint.URL, "scopes": "kafka, lag", "oauthExtensions": "cluster=lkc-1, pool=a=b",
	}
	trigger := f.trigger(nil, login)
	wantHost(t, plugin, trigger, endpoint.Listener.Addr().String())
	wantFailure(t, plugin, f.trigger(nil, with(login, keys{"password": "mistyped"})), codes.Unauthenticated, "invalid_client", "check oauthTokenEndpointUri")

	down.Store(true)
	wantFailure(t, plugin, trigger, codes.Unavailable, "token endpoint", "503")
	down.Store(false)
	wantLag(t, plugin, trigger, 60)
	if n := issued.Load(); n != 1 {
		t.Errorf("got %d tokens, want one for all brokers", n)
	}

	oldest.Store(2)
	for broker := range int32(3) {
		f.hangUp(broker)
	}
	eventually(t, "a revoked token is replaced", func() bool {
		_, err := plugin.Read(trigger)
		if err != nil && strings.Contains(err.Error(), "token-1") {
			t.Fatalf("the error holds the token: %v", err)
		}
		return err == nil
	})
}

func TestALoginIsRenewedWhenItsSessionEnds(t *testing.T) {
	f, plugin := startFake(t, lagging(10)...), start(t)
	f.requireLogin("PLAIN", plainServer("alice", password))
	f.set(func() { f.sessionMillis = 1100 })
	eventually(t, "a connection logs in again", func() (renewed bool) {
		wantLag(t, plugin, f.trigger(keys{"sasl": "plaintext"}, keys{"username": "alice", "password": password}), 10)
		f.set(func() { renewed = f.requests[kmsg.SASLAuthenticate] > f.accepted })
		return renewed
	})
}

func TestTheKerberosLibraryIsLeftNoNameToLookUp(t *testing.T) {
	config, err := kerberosKeys{Realm: "SHOP.TEST", Config: "[libdefaults]\ndns_lookup_kdc = true\n[realms]\nSHOP.TEST = {\nkdc = 127.0.0.1:1\n}"}.parseConfig()
	if err == nil {
		err = resolveKDCs(t.Context(), config, "SHOP.TEST")
	}
	if err != nil || config.LibDefaults.DNSLookupKDC {
		t.Errorf("got %v, want the lookups of other realms' KDCs turned off", err)
	}
}

func TestKerberos(t *testing.T) {
	t.Parallel()
	kdc := servers.Kerberos(t)
	alice, service := kdc.AddPrincipal(t, "alice", password), keytab.New()
	if err := service.Unmarshal(kdc.AddPrincipal(t, "kafka/127.0.0.1", "broker-password")); err != nil {
		t.Fatal(err)
	}
	kdc.AddPrincipal(t, "other/127.0.0.1", "other-password")
	f, plugin := startFake(t, lagging(10, 20, 30)...), start(t)
	f.requireLogin("GSSAPI", gssapiServer(service, "alice"))
	login := func(more keys) sdktest.Trigger {
		return f.trigger(nil, with(keys{"sasl": "gssapi", "username": "alice", "realm": kdc.Realm, "kerberosConfig": kdc.Config, "password": password}, more))
	}
	wantHost(t, plugin, login(nil), kdc.Address)
	wantLag(t, plugin, login(nil), 60)
	wantLag(t, plugin, login(keys{"password": "", "keytab": base64.StdEncoding.EncodeToString(alice), "kerberosDisableFAST": "true"}), 60)
	wantLag(t, plugin, login(keys{"password": "", "keytab": string(alice), "kerberosDisableFAST": "true"}), 60)
	wantFailure(t, plugin, login(keys{"password": "mistyped"}), codes.Unauthenticated, "Kerberos gave no ticket")
	wantFailure(t, plugin, login(keys{"kerberosServiceName": "absent"}), codes.Unauthenticated, "KDC_ERR_S_PRINCIPAL_UNKNOWN")
	wantFailure(t, plugin, login(keys{"kerberosServiceName": "other"}), codes.Unauthenticated, "refused the login; check kerberosServiceName")

	kdc.Stop()
	fresh := login(keys{"kerberosDisableFAST": "true"})
	wantFailure(t, plugin, fresh, codes.Unavailable, "cannot reach the Kerberos KDC")
	if err := kdc.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	wantLag(t, plugin, fresh, 60)
}

func TestAReferralToAnUnnamedRealmIsNotLookedUp(t *testing.T) {
	t.Parallel()
	referral := messages.NewKRBError(types.PrincipalName{NameString: []string{"krbtgt"}}, "SHOP.TEST", errorcode.KDC_ERR_WRONG_REALM, "")
	referral.CRealm = "other realm" // no DNS name, so that even a failure of this test sends no query
	reply, err := referral.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	kdc, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer kdc.Close()
	go func() {
		if conn, err := kdc.Accept(); err == nil {
			defer conn.Close()
			_, _ = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(reply))), reply...))
			_, _ = io.Copy(io.Discard, conn)
		}
	}()
	config := "[libdefaults]\ndns_lookup_kdc = true\nudp_preference_limit = 1\n[realms]\nSHOP.TEST = {\nkdc = " + kdc.Addr().String() + "\n}"
	mechanism := kerberosMechanism{kerberosKeys{Realm: "SHOP.TEST", Config: config, Service: "kafka"}, account{Username: "alice", Password: sdk.NewSecret(password)}}
	if _, _, err := mechanism.Authenticate(t.Context(), "127.0.0.1:9092"); !strings.Contains(fmt.Sprint(err), "no KDCs defined in configuration for realm other realm") {
		t.Errorf("got %v, want the referral refused for lack of a checked KDC", err)
	}
}
