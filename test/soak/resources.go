package main

import (
	"io"
	"net/http"
	"regexp"
	"strconv"

	"github.com/bellows-autoscaler/bellows/test/soak/observer"
)

func (s *soak) resources() (ofLeader, ofStandby observer.Resources) {
	leader, standby := s.roles()
	ofLeader, ofStandby = s.resourcesOf(leader), s.resourcesOf(standby)
	for _, source := range s.sources {
		ofLeader.SourceConnections += source.Connections()
	}
	return ofLeader, ofStandby
}

func (s *soak) resourcesOf(r *replica) observer.Resources {
	r.goroutines = s.page(r.profiles + "/debug/pprof/goroutine?debug=1")
	if r.firstGoroutines == nil {
		r.firstGoroutines = r.goroutines
	}
	return observer.Resources{
		Goroutines: s.figure(r.goroutines, `goroutine profile: total (\d+)`),
		HeapKiB:    s.figure(s.page(r.profiles+"/debug/pprof/heap?debug=1&gc=1"), `# HeapAlloc = (\d+)`) >> 10,
		Files:      s.figure(s.page(r.metrics+"/metrics"), `\nprocess_open_fds (\d+)`),
		Children:   len(s.on(r).Processes()) - 1,
	}
}

func (s *soak) page(address string) []byte {
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, "http://"+address, nil)
	s.c.Must(err)
	request.Close = true // or the connection would be counted
	response, err := http.DefaultClient.Do(request)
	s.c.Must(err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	s.c.Must(err)
	return text
}

// figure finds a number on one of a replica's pages.
func (s *soak) figure(text []byte, pattern string) int {
	match := regexp.MustCompile(pattern).FindSubmatch(text)
	if match == nil {
		s.Fatalf("the page has nothing like %q: %.200s", pattern, text)
	}
	number, err := strconv.Atoi(string(match[1]))
	s.c.Must(err)
	return number
}
