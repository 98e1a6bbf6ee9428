package servers

// Promtool checks Prometheus rules. Later Debian releases package it apart from the server.
var Promtool = Declare(&Program{
	Name: "promtool", AnyVersion: true, Probe: []string{"--version"},
	Sources: []Source{Debian("prometheus"), Debian("promtool"), Conda("prometheus=2.34.0")},
	Hint:    "put promtool on PATH (brew install prometheus), or install micromamba",
})
