package conformance

import (
	"strings"
	"testing"

	scalerv1 "github.com/bellows-autoscaler/bellows/proto/bellows/scaler/v1"
)

func TestOnlyTheKeyOfANeedMayRepeatASecret(t *testing.T) {
	var heard transcript
	spec := &scalerv1.GetMetricSpecResponse{Need: &scalerv1.Need{Scope: "leaked", ServiceAccountKey: canary}}
	heard.addOutcome("GetMetricSpec", spec, nil)
	if entry := heard.all()[0]; strings.Contains(entry, canary) || !strings.Contains(entry, "leaked") {
		t.Errorf("the transcript has %s", entry)
	}
	if spec.GetNeed().GetServiceAccountKey() != canary {
		t.Error("the reply itself was changed")
	}
}
