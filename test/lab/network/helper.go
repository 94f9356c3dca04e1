package network

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
)

// helperVariable turns any program that links this package into the helper of a namespace, listening on that path.
const helperVariable = "LAB_NAMESPACE_HELPER"

func init() {
	if path := os.Getenv(helperVariable); path != "" {
		fmt.Fprintln(os.Stderr, serve(path))
		os.Exit(1)
	}
}

// serve hands out sockets, which stay in this namespace whoever uses them.
func serve(path string) error {
	// The path appears only once it takes connections.
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path + "~"})
	if err == nil {
		err = os.Rename(path+"~", path)
	}
	for err == nil {
		var conn *net.UnixConn
		if conn, err = listener.AcceptUnix(); err == nil {
			if err := handOut(conn); err != nil {
				_, _ = io.WriteString(conn, err.Error())
			}
			_ = conn.Close()
		}
	}
	return err
}

func handOut(conn *net.UnixConn) error {
	var network, address string
	if _, err := fmt.Fscanln(conn, &network, &address); err != nil {
		return err
	}
	var socket io.Closer
	var err error
	if network == "tcp" {
		socket, err = net.Listen(network, address)
	} else {
		socket, err = net.ListenPacket(network, address)
	}
	if err != nil {
		return err
	}
	defer socket.Close()
	file, err := socket.(interface{ File() (*os.File, error) }).File()
	if err != nil {
		return err
	}
	defer file.Close()
	_, _, err = conn.WriteMsgUnix([]byte{0}, syscall.UnixRights(int(file.Fd())), nil)
	return err
}

// listen gets a socket that is bound in the namespace.
func listen[T any](n *namespace, network, address string, wrap func(*os.File) (T, error)) (socket T, _ error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: n.socket})
	if err != nil {
		return socket, err
	}
	defer conn.Close()
	if _, err := fmt.Fprintln(conn, network, address); err != nil {
		return socket, err
	}
	text, control := make([]byte, 1024), make([]byte, syscall.CmsgSpace(4))
	length, controlLength, _, _, err := conn.ReadMsgUnix(text, control)
	messages, _ := syscall.ParseSocketControlMessage(control[:controlLength])
	if len(messages) == 0 {
		return socket, errors.Join(err, fmt.Errorf("listen on %s: %s", address, text[:max(length, 0)]))
	}
	descriptors, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return socket, err
	}
	file := os.NewFile(uintptr(descriptors[0]), address)
	defer file.Close()
	return wrap(file)
}
