package main

import (
	"bytes"
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/bellows-autoscaler/bellows/test/harness"
	"github.com/bellows-autoscaler/bellows/test/soak/observer"
)

var (
	leasePath = regexp.MustCompile(`^/apis/coordination\.k8s\.io/v1/namespaces/` + harness.CoreNamespace + `/leases(/` + release + `)?$`)
	// anyReplicaMay matches what needs no Lease: reviews, which store nothing, the Kubernetes Events of what a replica
	// did while it led, and the serving certificate with the objects that trust it.
	anyReplicaMay = regexp.MustCompile(`^/apis/(authentication|authorization|events|apiregistration)\.k8s\.io/|/validatingwebhookconfigurations/|/secrets/` + release + `-tls$`)
)

// An apiProxy is one replica's only way to the API server. It records what the replica writes, under the replica's own login.
type apiProxy struct {
	*link
	url       string
	authority []byte

	s       *soak
	replica string
	forward http.Handler
}

// callKey holds a request's observer.Call in its context.
type callKey struct{}

// newAPIProxy speaks HTTP/2, as the API server does, since the core finds a dead connection by its pings.
func (s *soak) newAPIProxy(replica string) *apiProxy {
	target, err := url.Parse(s.c.Cluster.Config.Host)
	s.c.Must(err)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(s.c.Cluster.Config))
	s.c.Must(err)
	quiet := log.New(io.Discard, "", 0)
	p := &apiProxy{s: s, replica: replica}
	p.forward = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, ModifyResponse: p.seeAnswer,
		// An API server that is down gives no answer, and so no 502.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		Transport:    transport, ErrorLog: quiet,
	}
	server := httptest.NewUnstartedServer(p)
	p.link = &link{Listener: server.Listener}
	server.Listener, server.EnableHTTP2, server.Config.ErrorLog = p.link, true, quiet
	server.StartTLS()
	s.Cleanup(func() { _ = server.Config.Close() })
	p.url, p.authority = server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return p
}

func (p *apiProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call := observer.Call{Replica: p.replica, Request: r.Method + " " + r.URL.Path, Began: time.Now()}
	if r.Method != http.MethodGet {
		// The API server acts on no write whose body is cut short.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !leasePath.MatchString(r.URL.Path) && !anyReplicaMay.MatchString(r.URL.Path) {
			p.s.locked(func() { p.s.history.Writes = append(p.s.history.Writes, call) })
		}
	}
	p.forward.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callKey{}, call)))
}

// seeAnswer runs before the replica has the answer, so a term is on record before its first write.
func (p *apiProxy) seeAnswer(response *http.Response) error {
	request, h := response.Request, &p.s.history
	call, _ := request.Context().Value(callKey{}).(observer.Call)
	switch response.StatusCode {
	case http.StatusForbidden:
		p.s.locked(func() { h.Forbidden = append(h.Forbidden, call) })
	case http.StatusConflict:
		p.s.locked(func() { h.Conflicts = append(h.Conflicts, call) })
	}
	if request.Method == http.MethodGet || response.StatusCode >= http.StatusMultipleChoices || !leasePath.MatchString(request.URL.Path) {
		return nil
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	var lease coordinationv1.Lease
	if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, &lease); err != nil {
		return err
	}
	p.s.locked(func() {
		h.Renewals = append(h.Renewals, observer.Renewal{
			Call: call, Answered: time.Now(), Term: int(ptr.Deref(lease.Spec.LeaseTransitions, 0)), Released: ptr.Deref(lease.Spec.HolderIdentity, "") == "",
		})
	})
	return nil
}
