package host

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"
)

func TestTheChildIsGivenACertificateOnTheCurveThatEveryLibraryHas(t *testing.T) {
	_, variable, err := newIdentity()
	if err != nil {
		t.Fatal(err)
	}
	block, _ := pem.Decode([]byte(strings.TrimPrefix(variable, "PLUGIN_CLIENT_CERT=")))
	if block == nil {
		t.Fatalf("%q holds no PEM", variable)
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		t.Fatal(err)
	}
	if key, ok := certificate.PublicKey.(*ecdsa.PublicKey); !ok || key.Curve != elliptic.P256() {
		t.Errorf("got the key %+v, want one on P-256", certificate.PublicKey)
	}
}
