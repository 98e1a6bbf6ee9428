package handback

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestDifferences(t *testing.T) {
	const (
		queue = `triggers: [{type: rabbitmq}, {type: mongodb}]`
		label = `labels: {scaledjob.keda.sh/name: encode}`
		jobs  = `[
			{metadata: {` + label + `, annotations: {scaledjob.keda.sh/generation: "1"}}},
			{metadata: {` + label + `, annotations: {scaledjob.keda.sh/generation: "2"}}},
			{metadata: {` + label + `, namespace: other}},
			{metadata: {` + label + `}, status: {conditions: [{type: Complete, status: "True"}]}}]`
	)
	for name, tc := range map[string]struct {
		object, scaledJob, login, source string
		want                             []string
	}{
		"a manifest written for KEDA has none": {object: `{spec: {` + queue + `}, status: {hpaName: h, conditions: [{type: Ready, status: "True"}]}}`},
		"a class":                              {object: `{metadata: {annotations: {bellows.dev/autoscaler-class: none}}}`, want: []string{"no class none"}},
		"a forecast":                           {object: `{metadata: {annotations: {bellows.dev/forecast-lead: 10m}}}`, want: []string{"ignores bellows.dev/forecast-lead"}},
		"the install's default class":          {object: `{status: {conditions: [{type: Ready, status: "True"}]}}`, want: []string{"has no HPA"}},
		"an outage under way":                  {object: `{status: {conditions: [{type: Ready, status: "False"}]}}`, want: []string{"failing now"}},
		"a plugin, and a key of ours": {
			object: `{spec: {triggers: [{type: backlog}, {type: external, metadata: {forwardCredentials: "true"}}]}}`,
			want:   []string{"runs no plugins", "forwardCredentials"},
		},
		"only running Jobs of an earlier generation would die": {scaledJob: `{metadata: {name: encode, generation: 2}}`, want: []string{"before the last edit, now 1"}},
		"a gradual rollout spares them":                        {scaledJob: `{metadata: {name: encode, generation: 2}, spec: {rollout: {strategy: gradual}}}`},
		"no rollout strategy, and strategy exact": {
			scaledJob: `{metadata: {name: other}, spec: {scalingStrategy: {strategy: exact}}}`, want: []string{"strategy exact", "at any edit"},
		},
		"a limit on credentials": {login: `{metadata: {annotations: {bellows.dev/allowed-hosts: a}}}`, want: []string{"ignores bellows.dev/allowed-hosts"}},
		"an event type of ours": {
			source: `{spec: {eventSubscription: {includedEventTypes: [keda.scaledobject.ready.v1, keda.workload.scaletozero.v1]}}}`,
			want:   []string{"refuses keda.workload.scaletozero.v1"},
		},
	} {
		var in inventory
		for list, text := range map[any]string{
			&in.objects.Items: "[" + tc.object + "]", &in.scaledJobs.Items: "[" + tc.scaledJob + "]", &in.jobs.Items: jobs,
			&in.logins.Items: "[" + tc.login + "]", &in.clusterSources.Items: "[" + tc.source + "]",
		} {
			if err := yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "\t", " ")), list); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
		}
		got := in.differences()
		matches := len(got) == len(tc.want)
		for i := 0; matches && i < len(got); i++ {
			matches = strings.Contains(got[i].Message, tc.want[i])
		}
		if !matches {
			t.Errorf("%s: got %+v, want %q", name, got, tc.want)
		}
	}
}
