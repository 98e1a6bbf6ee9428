package activemq

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzTemplate holds that a queue's name stays a name, whatever it has in it.
func FuzzTemplate(f *testing.F) {
	f.Add("", "broker:8161", "orders")
	f.Add("", "https://broker/", `../read/a:b=c,"d"!/%2F?#\`)
	f.Add(`http://{{ .ManagementEndpoint }}/j/read/a:destinationName=<<destinationName>>,queue="q"/Size/x`, "[::1]:8161", "a b")
	f.Fuzz(func(t *testing.T, template, endpoint, name string) {
		if !utf8.ValidString(name) { // metadata is UTF-8
			return
		}
		s := settings{template: template, names: map[string]string{"brokerName": "b", "brokerAddress": name, "destinationName": name, "queueName": name}}
		s.Endpoints = []string{endpoint}
		for _, p := range []*product{classic, artemis} {
			q, err := p.parseTemplate(s)
			if err != nil {
				continue
			}
			broker := p.brokerOf(q.mbean)
			if template != "" {
				continue
			}
			want := p.encode(name)
			if p == artemis {
				want = `"` + want + `"`
			}
			if got := properties(q.mbean)[p.queueProperty]; got != want || broker == "" || !slices.Equal(q.attribute, []string{p.total}) {
				t.Errorf("the queue %q gives the MBean %q, the broker %q and the attribute %q", name, q.mbean, broker, q.attribute)
			}
			if sent := escapeSegment(q.mbean); strings.Contains(sent, "/.") || strings.ContainsAny(sent, "?#") {
				t.Errorf("the MBean is sent as %q", sent)
			}
		}
	})
}
