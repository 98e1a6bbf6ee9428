package scalers

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/bellows-autoscaler/bellows/core/internal/scalers/link"
	scalerv1 "github.com/bellows-autoscaler/bellows/proto/bellows/scaler/v1"
	"github.com/bellows-autoscaler/bellows/sdk/host"
)

// Check validates a trigger's metadata before its credentials and variables
// are looked up, and returns its problems and warnings, less those that either
// may yet settle. It touches no source and no scalerAddress. Of a trigger whose
// plugin does not answer, it says nothing.
func (r *Registry) Check(ctx context.Context, trigger Trigger, hasAuthentication bool) []string {
	return scrubAll(r.check(ctx, trigger, hasAuthentication), host.Redactor())
}

func (r *Registry) check(ctx context.Context, trigger Trigger, hasAuthentication bool) []string {
	if isExternal(trigger.Type) {
		settings := parseExternal(trigger.Metadata)
		return append(settings.problems, settings.warnings...)
	}
	if trigger.Type == "cpu" || trigger.Type == "memory" {
		return nil
	}
	to, err := r.route(ctx, trigger.Type)
	if err != nil {
		return []string{err.Error()}
	}
	defer to.link.Hold(nil)() // a manifest has many triggers, so a child should stay for the next
	trigger.Credentials, trigger.Env = nil, nil
	request := newV1(rand.Text(), trigger).trigger
	var findings []string
	_ = to.link.Call(ctx, func(conn link.Conn) error {
		reply, err := scalerv1.NewScalerClient(conn).GetMetricSpec(ctx, &scalerv1.GetMetricSpecRequest{Trigger: request})
		pending := unresolved{typeOf(request, conn.Description), trigger.Metadata, hasAuthentication}
		for _, problem := range problemsOf(err) {
			if !pending.maySettle(problem.GetParameter()) {
				findings = append(findings, problemText(problem))
			}
		}
		for _, warning := range reply.GetWarnings() {
			if !pending.maySettle(warning.GetParameter()) {
				findings = append(findings, problemText(warning))
			}
		}
		return nil
	})
	return findings
}

// problemsOf returns what an error of GetMetricSpec says is wrong with the trigger.
func problemsOf(err error) []*scalerv1.Problem {
	s := status.Convert(err)
	if s.Code() != codes.InvalidArgument && s.Code() != codes.Unimplemented {
		return nil
	}
	for _, detail := range s.Details() {
		if invalid, ok := detail.(*scalerv1.InvalidParameters); ok && len(invalid.GetProblems()) > 0 {
			return invalid.GetProblems()
		}
	}
	return []*scalerv1.Problem{{Message: s.Message()}}
}

// unresolved is a trigger whose credentials and variables are not known.
type unresolved struct {
	triggerType       *scalerv1.TriggerType
	metadata          map[string]string
	hasAuthentication bool
}

// maySettle reports whether a credential or variable could change what is said of a key. An empty key is any.
func (u unresolved) maySettle(key string) bool {
	if key == "" {
		for key := range u.metadata {
			if strings.HasSuffix(key, envSuffix) {
				return true
			}
		}
		return u.hasAuthentication
	}
	for _, parameter := range u.triggerType.GetParameters() {
		names := append([]string{parameter.GetName()}, parameter.GetAliases()...)
		if slices.Contains(names, strings.TrimSuffix(key, envSuffix)) {
			return u.maySupply(names, parameter.GetSources())
		}
	}
	return false
}

func (u unresolved) maySupply(names []string, sources []scalerv1.ParameterSource) bool {
	stated := func(suffix string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.TrimSpace(u.metadata[name+suffix]) != "" })
	}
	for _, source := range sources {
		switch {
		case source == scalerv1.ParameterSource_PARAMETER_SOURCE_METADATA && stated(""):
			return false
		case source == scalerv1.ParameterSource_PARAMETER_SOURCE_CREDENTIALS && u.hasAuthentication,
			source == scalerv1.ParameterSource_PARAMETER_SOURCE_ENV && stated(envSuffix):
			return true
		}
	}
	return false
}
