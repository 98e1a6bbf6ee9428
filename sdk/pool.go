package sdk

import (
	"io"
	"sync"
)

// A Pool shares clients between scalers, so that a thousand triggers on one
// server need not hold a thousand connections. The key must hold all that makes
// clients differ, credentials included. The zero Pool is ready for use.
type Pool[K comparable, V io.Closer] struct {
	mu      sync.Mutex
	clients map[K]*pooled[V]
}

type pooled[V any] struct {
	client V
	users  int
}

// Acquire returns the client for key, calling create if it has no user yet.
// As create runs with the pool locked, it must not wait on the network.
// Calling release again does nothing, and the last user's release closes the client.
func (p *Pool[K, V]) Acquire(key K, create func() (V, error)) (client V, release func() error, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	entry, ok := p.clients[key]
	if !ok {
		if client, err = create(); err != nil {
			return client, nil, err
		}
		if p.clients == nil {
			p.clients = map[K]*pooled[V]{}
		}
		entry = &pooled[V]{client: client}
		p.clients[key] = entry
	}
	entry.users++
	return entry.client, sync.OnceValue(func() error { return p.release(key, entry) }), nil
}

func (p *Pool[K, V]) release(key K, entry *pooled[V]) error {
	p.mu.Lock()
	entry.users--
	last := entry.users == 0
	if last {
		delete(p.clients, key)
	}
	p.mu.Unlock()
	if !last {
		return nil
	}
	return entry.client.Close()
}
