// Probe is the program in the tests' images. It does what each argument says,
// and prints a line for each. It avoids package net, which is slow to compile.
package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
)

func main() {
	for _, arg := range os.Args[1:] {
		verb, object, _ := strings.Cut(arg, ":")
		text, err := do(verb, object)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			text = "refused"
		}
		fmt.Println(text)
	}
}

func do(verb, object string) (string, error) {
	switch verb {
	case "say":
		return object, nil
	case "env":
		return os.Getenv(object), nil
	case "dir":
		return os.Getwd()
	case "read":
		text, err := os.ReadFile(object)
		return strings.TrimSpace(string(text)), err
	case "write":
		return "wrote", os.WriteFile(os.ExpandEnv(object), []byte("x"), 0o644)
	case "get":
		return get(object)
	}
	return "", syscall.EINVAL
}

// get gives the body of a reply from the sandbox's endpoint.
func get(path string) (string, error) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return "", err
	}
	if err := syscall.Connect(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: 8080}); err != nil {
		return "", err
	}
	if _, err := syscall.Write(fd, []byte("GET "+path+" HTTP/1.0\r\n\r\n")); err != nil {
		return "", err
	}
	if err := syscall.SetNonblock(fd, true); err != nil { // so that Go polls it
		return "", err
	}
	reply, err := io.ReadAll(os.NewFile(uintptr(fd), "endpoint"))
	_, body, _ := strings.Cut(string(reply), "\r\n\r\n")
	return body, err
}
