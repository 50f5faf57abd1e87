// Package sdktest holds only tests: that this project and the official Python
// SDK read each other's wallets, signatures, requests and timelocks.
package sdktest
