#!/bin/sh
set -e
sed -e '/^\[database\]$/,/^\[/{' -e 's/^host = .*/host = db2.internal/' -e 's/^timeout = 30/timeout = 45/' \
	-e 's/^; pool_size = /pool_size = /' -e '}' /app/service.ini >/app/service.new
mv /app/service.new /app/service.ini
