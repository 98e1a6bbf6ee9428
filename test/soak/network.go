package main

import (
	"net"
	"sync"
	"sync/atomic"
)

// A link is a listener whose connections can be cut, as a network's can.
type link struct {
	net.Listener
	// silent loses every byte, and refusing ends every connection.
	silent, refusing atomic.Bool
	open             sync.Map
}

func (l *link) cut(silently bool) {
	if silently {
		l.silent.Store(true)
		return
	}
	l.refusing.Store(true)
	l.closeAll()
}

// restore ends the connections from before, since they may have lost bytes.
func (l *link) restore() {
	l.closeAll()
	l.silent.Store(false)
	l.refusing.Store(false)
}

func (l *link) closeAll() {
	for conn := range l.open.Range {
		_ = conn.(net.Conn).Close()
	}
}

func (l *link) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	conn := &linkConn{accepted, l}
	if l.open.Store(conn, nil); l.refusing.Load() {
		_ = conn.Close()
	}
	return conn, nil
}

type linkConn struct {
	net.Conn
	link *link
}

func (c *linkConn) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || !c.link.silent.Load() {
			return n, err
		}
	}
}

func (c *linkConn) Write(p []byte) (int, error) {
	if c.link.silent.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (c *linkConn) Close() error {
	c.link.open.Delete(c)
	return c.Conn.Close()
}
